"""The pages of a job, a test and a cause, and the search that finds them."""
