"""What runs in the sandbox, under the project's Python: 3.10 or later, standard library only.

sitecustomize   Python imports it at its start; it pins the imports, and starts `process`
process         the plan, the records, the probes, and the test that is running
pytest_plugin, unittest_hook, doctests   tell `process` where each test starts and ends
entries         intercepts calls into the package's public API
watcher         scouts and watches the outermost ones
package         what is known of it and of the change
history         how each object was built, so that it can be built otherwise
scenario, edits, explorer, trials, forks, describing   the variants of one call
changes, bytecode   two small programs that import nothing of the project

The candidate shares these processes, so nothing that they write is trusted to be well formed.
"""
