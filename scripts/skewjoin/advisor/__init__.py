"""The advisor: diagnoses the skew of a user's join, and rewrites the join in SQL to spread it.

Start at advice.py, whose `advise` reads the keys (inputs.py), counts them (profile.py), writes the
SQL (rewrites.py) and chooses a recommendation (ranking.py). Throughout, side 0 is the left input
and side 1 the right, so `1 - side` is the other side.
"""
