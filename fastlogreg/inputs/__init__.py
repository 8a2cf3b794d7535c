"""What the user passes in, parameters and data, checked and put in the forms that a fit needs."""
