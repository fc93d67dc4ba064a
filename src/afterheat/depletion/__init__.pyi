from .table import deplete as deplete
