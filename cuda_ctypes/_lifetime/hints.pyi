"""Names that lower modules need in annotations only. It does not exist at run time."""

from .batches import Batch as Batch
from .ledger import Ledger as Ledger
from .queues import Queue as Queue
