"""From the user's choices and facts about the data to a run's settings. Every threshold is here."""
