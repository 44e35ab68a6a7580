"""What people can ask for in a comment: the grammar, its help, and one file for each command."""
