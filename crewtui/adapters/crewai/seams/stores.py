"""The seams of what CrewAI keeps between runs, listed by what would go wrong without them."""

from __future__ import annotations

from .. import knowledge, memory, older_memories, older_versions, stored_state
from .seam import Seam, needs, newer, where_present

_MEMORY = "crewai.memory.unified_memory:Memory"
_OLD_MEMORY = "crewai.memory.contextual.contextual_memory:ContextualMemory"
_OLD_EXECUTOR = "crewai.agents.agent_builder.base_agent_executor_mixin:CrewAgentExecutorMixin"
_OLD_STORAGE = "crewai.memory.storage"
_KNOWLEDGE = "crewai.knowledge.knowledge:Knowledge"
_PERSISTENCE = "crewai.flow.persistence.base:FlowPersistence"
_CHECKPOINTS = "crewai.state.provider.core:BaseProvider"
_ARTIFACTS = "crewai.artifacts:ArtifactStore"

MEMORY: dict[str, list[Seam]] = {
    "a replay would read and write memory again": [
        newer(f"{_MEMORY}.recall", memory.recall, _MEMORY),
        newer(f"{_MEMORY}.remember", memory.remember, _MEMORY),
        newer(f"{_MEMORY}.remember_many", memory.remember_many, _MEMORY),
        newer(f"{_MEMORY}._encode_batch", memory.note_failure, _MEMORY),
        *(newer(f"{_MEMORY}.{name}", memory.change) for name in ("forget", "update", "reset", "reset_all")),
        *(newer(f"{_MEMORY}.{name}", memory.browse) for name in memory.BROWSING),
    ],
    "a replay would embed knowledge and query it again": [
        Seam(f"{_KNOWLEDGE}.__init__", stored_state.set_up),
        Seam(f"{_KNOWLEDGE}.add_sources", knowledge.add_sources),
        Seam(f"{_KNOWLEDGE}.reset", knowledge.reset),
        Seam(f"{_KNOWLEDGE}.query", knowledge.query),
        newer(f"{_KNOWLEDGE}.aquery", knowledge.aquery),
    ],
    "a replay would read and write the several memory stores of older versions again": [
        Seam(f"{_OLD_MEMORY}.build_context_for_task", older_versions.recall, _OLD_MEMORY),
        where_present(f"{_OLD_MEMORY}.abuild_context_for_task", older_versions.arecall),
        *(
            seam
            for store in ("short_term", "long_term", "external")
            for seam in (
                Seam(f"{_OLD_EXECUTOR}._create_{store}_memory", older_versions.save, _OLD_MEMORY),
                needs(f"crewai.crew:Crew._{store}_memory", _OLD_MEMORY),
            )
        ),
        Seam(f"{_OLD_STORAGE}.rag_storage:RAGStorage.__init__", stored_state.set_up, _OLD_MEMORY),
        Seam(f"{_OLD_STORAGE}.ltm_sqlite_storage:LTMSQLiteStorage.__init__", stored_state.set_up, _OLD_MEMORY),
        where_present(f"{_OLD_STORAGE}.rag_storage:RAGStorage.save", older_memories.save_passage),
        where_present(f"{_OLD_STORAGE}.rag_storage:RAGStorage.search", older_memories.search),
        where_present(f"{_OLD_STORAGE}.ltm_sqlite_storage:LTMSQLiteStorage.save", older_memories.save_lesson),
        where_present(f"{_OLD_STORAGE}.ltm_sqlite_storage:LTMSQLiteStorage.load", older_memories.load_lessons),
        where_present(f"{_OLD_STORAGE}.rag_storage:build_embedder", older_versions.build_embedder),
    ],
}

STATE: dict[str, list[Seam]] = {
    "a replay would move a persisted Flow on": [
        Seam(f"{_PERSISTENCE}.init_db", stored_state.set_up, subclasses=True),
        Seam(f"{_PERSISTENCE}.load_state", stored_state.load_flow, subclasses=True),
        Seam(f"{_PERSISTENCE}.save_state", stored_state.save_flow, subclasses=True),
        newer(f"{_PERSISTENCE}.load_pending_feedback", stored_state.load_paused_flow, subclasses=True),
        newer(f"{_PERSISTENCE}.save_pending_feedback", stored_state.save_paused_flow, subclasses=True),
        newer(f"{_PERSISTENCE}.clear_pending_feedback", stored_state.clear_paused_flow, subclasses=True),
    ],
    "a replay would write its checkpoints again": [
        newer("crewai.state.checkpoint_listener:_do_checkpoint", stored_state.note_trigger),
        newer(f"{_CHECKPOINTS}.checkpoint", stored_state.save_checkpoint, subclasses=True),
        newer(f"{_CHECKPOINTS}.acheckpoint", stored_state.asave_checkpoint, subclasses=True),
        newer(f"{_CHECKPOINTS}.prune", stored_state.prune_checkpoints, subclasses=True),
        newer(f"{_CHECKPOINTS}.from_checkpoint", stored_state.load_checkpoint, subclasses=True),
        newer(f"{_CHECKPOINTS}.afrom_checkpoint", stored_state.aload_checkpoint, subclasses=True),
    ],
    "a replay would save its artifacts again": [
        newer(f"{_ARTIFACTS}.save", stored_state.save_artifact, subclasses=True),
        newer(f"{_ARTIFACTS}.load", stored_state.load_artifact, subclasses=True),
    ],
}
