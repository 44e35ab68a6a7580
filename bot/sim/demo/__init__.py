"""The story that `lamplighter demo` plays. Its project, people and logs are made up."""
