"""One module for each page: its view, which is also its JSON, and the function that builds it."""
