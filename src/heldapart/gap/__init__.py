"""What keeps the Mage from the witnesses: secret, draws, statistics, feedback and sandbox."""
