"""Number systems. The recurrences use only + and ×, and ask their system for anything else."""
