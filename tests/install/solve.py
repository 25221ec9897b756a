"""A user's first job, in an environment where pip installed Plait and nothing else."""

import plait

print(plait.__version__)
