"""Where heavy work runs: one cached pool, on this machine or a cluster, that carries the user's code along."""
