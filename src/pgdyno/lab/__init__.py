"""The one way in. The commands and the web app only translate to it, and print or send what it returns."""

from pgdyno.lab.advising import Advising
from pgdyno.lab.capturing import Captures
from pgdyno.lab.keeping import Keeping
from pgdyno.lab.production import Production
from pgdyno.lab.reading import Reading
from pgdyno.lab.running import Running
from pgdyno.lab.sharing import Sharing


class Lab(Running, Reading, Advising, Keeping, Production, Captures, Sharing):
    """The experiments in one home: by default the one that the commands use."""
