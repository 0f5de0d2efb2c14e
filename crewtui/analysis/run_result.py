from ..runs.result import final_result, result_span

__all__ = ["final_result", "result_span"]
