"""The tools and guards of single kinds, as processkit names them."""
