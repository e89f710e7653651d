from fastpoly._status import FitWarning, Status
