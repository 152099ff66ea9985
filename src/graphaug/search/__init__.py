"""`auto`: choosing and combining recipes under a budget."""
