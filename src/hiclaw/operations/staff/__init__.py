"""Workers, Managers, Teams and Humans, and the accounts that follow from them."""
