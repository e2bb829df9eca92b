"""What a user's exterior function holds, as far as jumps reach: its features and its tails."""
