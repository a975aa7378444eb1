"""The recipe's tasks on Dask. Only `recipe.queues` imports this, since it needs the extra."""
