"""What is particular to graphs: reading them, their Bethe Hessian, block models, communities and links."""
