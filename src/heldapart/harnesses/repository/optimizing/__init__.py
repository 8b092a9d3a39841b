"""`heldapart optimize`: the `repository` gate in the loop, guided by a profile.

api          the function
profiling    running the workload under the profilers (inside/profiler.py), and ranking targets
attribution  charging each function with the time of the libraries that it calls
diagnosis    the profile in words, for one finder's brief
example      the project of `--example`
"""
