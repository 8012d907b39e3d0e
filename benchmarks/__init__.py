"""Speed against peers, and long statistical checks. Run the modules from the repository root."""
