"""Work out what a photo needs, from its history, its content and its camera. Writes nothing."""

from dataclasses import dataclass, replace

from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Choice, Photo
from dcmd.config import Config
from dcmd.formats.interface import Content
from dcmd.policy.decision import Decision, decide
from dcmd.policy.priors import Prior, Situation, lone_prior
from dcmd.process.history import History, recall, recall_by_sight
from dcmd.process.judge import Judge
from dcmd.process.outcome import Outcome
from dcmd.process.photofile import PhotoFile
from dcmd.process.sensors import Sensors
from dcmd.vision.evidence import OTHER, Evidence


@dataclass(frozen=True)
class Plan:
    content: Content
    photo: Photo
    """The record to save, but for what the edit changes."""
    turn: int
    keyword: str | None
    choice: Choice | None
    camera_has_sensor: bool = False


class Planner:
    def __init__(self, config: Config, catalogue: Catalogue, judge: Judge, again: bool) -> None:
        self._config = config
        self._catalogue = catalogue
        self._again = again
        self._judge = judge
        self._sensors = Sensors(catalogue)
        self._settings = f"{config.engine} {config.caution} {config.keywords} {config.rotate}"

    def is_done(self, photo: Photo) -> bool:
        return photo.settings == self._settings and not self._again

    def plan(self, source: PhotoFile, record: Photo | None, outcome: Outcome) -> Plan:
        """`record` is what the catalogue has at this place, which may be about another photo."""
        with outcome.timing("header"):
            content = source.read()
            content.check_complete()
        with outcome.timing("lookup"):
            history = recall(self._catalogue, source.place, content, record)
        if self.is_done(history.photo):
            outcome.route = "known"
            return Plan(content, history.photo, 0, history.photo.keyword, history.choice)

        with outcome.timing("lookup"):
            self._sensors.notice(content)
            prior = self._prior(content)
        sight = self._judge.look(content, outcome, prior)
        with outcome.timing("decide"):
            evidence, seen = sight.evidence, sight.sketch
            history = recall_by_sight(history, source.place, content, record, seen)
            decision = self._decide_turn(source, content, history, evidence)
            keyword, doubt = self._decide_keyword(history, evidence)
            chosen = history.choice.category if history.choice else None
            reason = "; ".join(filter(None, (decision.reason, doubt))) or None
            photo = replace(
                history.photo,
                settings=self._settings,
                category=chosen or evidence.category,
                category_confidence=1.0 if chosen else evidence.category_confidence,
                best_turn=decision.suggestion or evidence.best_turn,
                confidence=float(evidence.turns.max()),
                review=decision.review and not bool(content.facts.protection),
                skipped=bool(content.facts.protection),
                reason=content.facts.protection or reason,
                sketch=seen,
                scene=evidence.scene,
            )
            has_sensor = self._sensors.has_sensor(photo.camera)
        return Plan(content, photo, decision.turn, keyword, history.choice, has_sensor)

    def _decide_turn(
        self, source: PhotoFile, content: Content, history: History, evidence: Evidence
    ) -> Decision:
        if history.put_back:
            reason = "not turned: dcmd turned it before, and the original has been put back"
            return Decision(review=True, reason=reason)
        if history.choice:
            reason = "not turned: a person has chosen which way is up"
            return Decision(reason=reason if evidence.best_turn else None)
        if history.photo.turned:
            return Decision()
        decision = decide(evidence, self._prior(content), self._config.caution)
        if decision.turn and self._sensors.search_neighbours(
            source.place.path, content.facts.camera
        ):
            return decide(evidence, self._prior(content), self._config.caution)
        return decision

    def _prior(self, content: Content) -> Prior:
        facts = content.facts
        return lone_prior(Situation.of(facts), self._sensors.has_sensor(facts.camera))

    def _decide_keyword(
        self, history: History, evidence: Evidence
    ) -> tuple[str | None, str | None]:
        present, choice = history.photo.keyword, history.choice
        if not self._config.keywords:
            return present, None
        if choice and choice.leave_keywords:
            return present, "not tagged: a person has taken dcmd's work back"
        if choice and choice.category:
            return None if choice.category == OTHER else choice.category, None
        if doubt := evidence.doubtful_category:
            return present, f"not tagged: unsure that the category is {doubt}"
        return next(iter(evidence.keywords), None), None
