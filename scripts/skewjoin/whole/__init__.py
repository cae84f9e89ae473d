"""`join_tables`: from two tables to the joined one.

join.py runs the steps. frames.py says what it needs of a table library, and the other modules
provide that for one library each. shipment.py has the values gathered in C.
"""
