"""The console: one local page for watching runs, deciding proposals and checking results.

server    listens on loopback and runs the app
guard     lets in only the person who holds the printed address
app       the routes, each a thin call of the public API
panels    what plug-ins add, such as audits
resuming  runs that are resumed from the page, each in a process of its own (`resumed_run`)
web/      the page; what it shares with the `html` export is in results/export/page/web/
"""
