from .api import check as check
from .api import parametrize_with_checks as parametrize_with_checks
from .conventions import Conventions as Conventions
from .report import Check as Check
from .report import Counterexample as Counterexample
from .report import Report as Report
from .subjects.program import remote as remote
