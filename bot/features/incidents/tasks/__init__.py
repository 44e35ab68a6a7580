"""Following trunk's causes, keeping their issues, and acting on their culprits."""
