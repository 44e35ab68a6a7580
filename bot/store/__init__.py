"""What the bot remembers: SQLAlchemy tables, one module an area, and their Alembic migrations."""
