"""`DefenseTrainer` is TextAttack's trainer, with defenses and guards in its training step."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any, Literal

import numpy as np
import textattack
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from transformers import PreTrainedModel

from ta_defense.data.examples import Example, sides_of
from ta_defense.defenses import check_together
from ta_defense.defenses.base import Defense, Training, label_losses, makes_adversarial_examples
from ta_defense.guards.base import Guard, GuardContext, fitted_guards, rewrite_inputs
from ta_defense.guards.storage import checked_guards
from ta_defense.inference.predictor import Predictor
from ta_defense.models.heads import head_of
from ta_defense.models.interface import check_representable, family_of
from ta_defense.models.loading import pick_device
from ta_defense.records.metrics import describe
from ta_defense.speed.bfloat16 import fast_bfloat16
from ta_defense.support.errors import InputError, TaDefenseError
from ta_defense.support.patching import replaced
from ta_defense.support.progress import say, track
from ta_defense.training.adversary import Adversary
from ta_defense.training.batches import batches_by_length
from ta_defense.training.checkpoints import Checkpoint, CheckpointFile
from ta_defense.training.combining import attach_guards, combined_arguments, combined_guards
from ta_defense.training.label_fitting import choose_thresholds, scores_of
from ta_defense.training.mixed_precision import in_mixed_precision
from ta_defense.training.one_label import scores_after_epoch, shown_to
from ta_defense.training.optimizer import with_head_rate
from ta_defense.training.step import defended_loss, training_inputs
from ta_defense.training.stock_loop import examples_in, stock_loop_on
from ta_defense.wrappers.classifier import ClassifierWrapper


class DefenseTrainer(textattack.Trainer):
    """This `textattack.Trainer` also takes `defenses` and `guards`, and ends on its best epoch.

    The loop is TextAttack's, so `TrainingArgs` and `attack` mean what they mean there. For a
    multi-label model, a row's label is a sequence with 0 or 1 for each of the model's labels.

    Args:
        defenses: they change the loss by their `loss_order`, and then in the order given.
        guards: training goes through their rewrites, and the model's config keeps them. So it does
            with the guards that were given to the wrapper. Their classes are registered.
            A guard that learns from texts is fitted on `train_dataset`, unless it is the wrapper's.
        device: by default TextAttack's, which is a GPU where there is one.
        group_by_length: batch texts of like length together, which saves computing on padding.
        schedule: `linear` is the stock warm-up and decay. `constant` has neither.
        head_learning_rate: a rate of their own for the layers on top of a pretrained encoder.
        mixed_precision: train in bfloat16 where the device has it. Validation stays float32.
        resources: the resources that a defense's attacks run on. By default those of `setup`.

    Attributes:
        history: each epoch's mean loss, seconds and validation scores.
        best_epoch: the epoch, from 1, whose weights the model ends with.
        attacks_found_nothing: whether adversarial training ended without one example.
    """

    def __init__(
        self,
        model_wrapper: Any,
        task_type: str = "classification",
        attack: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        training_args: Any = None,
        *,
        defenses: Sequence[Defense] = (),
        guards: Sequence[Guard] = (),
        device: str | torch.device | None = None,
        group_by_length: bool = False,
        schedule: Literal["linear", "constant"] = "linear",
        head_learning_rate: float | None = None,
        mixed_precision: bool = False,
        resources: str | None = None,
    ) -> None:
        super().__init__(
            model_wrapper, task_type, attack, train_dataset, eval_dataset, training_args
        )
        model, tokenizer = model_wrapper.model, getattr(model_wrapper, "tokenizer", None)
        if not isinstance(model, PreTrainedModel):
            raise InputError("DefenseTrainer needs a wrapper around a Hugging Face model.")
        self._is_multi_label = head_of(model) == "multi-label"
        self._check_defenses(defenses)
        if hasattr(model, "score"):  # A decoder finds its last token by this id.
            model.config.pad_token_id = model_wrapper.tokenizer.pad_token_id
        if defenses:
            check_representable(model, tokenizer)
        self.defenses = [defense.for_family(family_of(model)) for defense in defenses]
        guards = checked_guards(guards)
        of_wrapper: tuple[Guard, ...] = ()
        if isinstance(model_wrapper, ClassifierWrapper):
            of_wrapper = model_wrapper.predictor.given_guards
            guards = (*(guard for guard in of_wrapper if guard not in guards), *guards)
        self.guards = combined_guards(guards, self.defenses)
        if self.guards and train_dataset:
            inputs = [row.input for row in examples_in(train_dataset)]
            fitted = fitted_guards(self.guards, inputs, GuardContext(tokenizer))
            # The wrapper goes on predicting with its own guards, so those stay as they are.
            pairs = zip(self.guards, fitted, strict=True)
            self.guards = tuple(old if old in of_wrapper else new for old, new in pairs)
        self.device = pick_device(device or textattack.shared.utils.device)
        self.group_by_length = group_by_length
        self.schedule = schedule
        self.head_learning_rate = head_learning_rate
        self.mixed_precision = mixed_precision and fast_bfloat16(self.device)
        if mixed_precision and not self.mixed_precision:
            say(f"This {self.device.type} has no fast bfloat16, so training is in float32.")
        self.resources = resources
        self.history: list[dict[str, float]] = []
        self.best_epoch = 0
        self.attacks_found_nothing = False
        self._best_score = -np.inf
        self._best_weights: dict[str, Tensor] = {}
        self._epochs = self.training_args.num_epochs
        self._epoch_losses: list[float] = []
        self._epoch_started = 0.0
        self._epoch_steps = 1
        self._training: Training | None = None
        self._checkpoints: CheckpointFile | None = None
        self._resumed: Checkpoint | None = None
        self._optimizer_and_scheduler: tuple[Any, Any] = (None, None)
        self._adversary: Adversary | None = None

    def keep_checkpoints(self, file: CheckpointFile, resumed: Checkpoint | None) -> None:
        """Write `file` after each epoch, and go on from `resumed` if it is given.

        This does not work with the stock `attack`, which counts the epochs itself.
        """
        self._checkpoints, self._resumed = file, resumed

    def train(self) -> None:
        """Train the wrapper's model, and leave it with the weights of its best epoch."""
        if not self.eval_dataset:
            raise InputError("Give an eval_dataset: it is what chooses the best epoch.")
        model, arguments = self.model_wrapper.model, self.training_args
        self._start_history()
        attach_guards(model, self.guards)
        for defense in self.defenses:
            defense.prepare_model(model)
        if self.defenses:
            self._training = training = self._shown_to_defenses()
            self.defenses = [shown_to(each, each.for_training, training) for each in self.defenses]
        with ExitStack() as stack:
            stack.enter_context(stock_loop_on(self.device, self.train_dataset))
            for name, value in combined_arguments(self.defenses, arguments).items():
                stack.enter_context(replaced(arguments, name, value))
            self._epochs = arguments.num_epochs
            # The stock loop always counts from its first epoch, so it is given those that are left.
            stack.enter_context(replaced(arguments, "num_epochs", self._epochs - len(self.history)))
            # The best weights are always restored below, and into the user's own model object.
            stack.enter_context(replaced(arguments, "load_best_model_at_end", False))
            stack.enter_context(self._with_adversary())
            super().train()
        self._optimizer_and_scheduler = (None, None)
        model.load_state_dict(self._best_weights)
        model.to(self.device).eval()
        self._best_weights = {}
        if self._is_multi_label:  # The thresholds in its config are the last epoch's.
            choose_thresholds(model, *self._validation_outputs())

    def get_optimizer_and_scheduler(self, model: Any, num_training_steps: int) -> tuple[Any, Any]:
        """Return the stock optimizer and schedule, with this trainer's options, or as resumed."""
        steps = self._steps_of_whole_training(num_training_steps)
        stock, stock_schedule = super().get_optimizer_and_scheduler(model, steps)
        rate = self.training_args.learning_rate
        head_rate = self.head_learning_rate or rate
        optimizer = with_head_rate(stock, self.model_wrapper.model, rate, head_rate, self.device)
        scheduler = None
        if self.schedule != "constant":
            scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, stock_schedule.lr_lambdas[0])
        if self._resumed:
            self._resumed.restore(model.to(self.device), optimizer, scheduler)
            self._resumed = None
        self._optimizer_and_scheduler = (optimizer, scheduler)
        return optimizer, scheduler

    def get_train_dataloader(self, dataset: Any, adv_dataset: Any, batch_size: int) -> Any:
        """Start an epoch, and return its batches with any adversarial examples among them."""
        self._epoch_losses, self._epoch_started = [], time.perf_counter()
        epoch = len(self.history) + 1
        if self._adversary:
            adv_dataset = self._adversary.dataset_for(epoch)
            if epoch == self.training_args.num_clean_epochs + 1:
                self._best_score = -np.inf  # A clean epoch would often win, and defend nothing.
        stock = super().get_train_dataloader(dataset, adv_dataset, batch_size)
        rows: Any = stock.dataset
        if self.group_by_length:
            width = len(dataset[0][0])  # An adversarial row has a marker after its texts.
            texts = [list(rows[index][0].values())[:width] for index in range(len(rows))]
            wrapper = self.model_wrapper
            batches = batches_by_length(texts, batch_size, wrapper.model, wrapper.tokenizer)
            loader = DataLoader(rows, batch_sampler=batches, collate_fn=stock.collate_fn)
        else:
            loader = DataLoader(
                rows, batch_size, sampler=stock.sampler, collate_fn=stock.collate_fn
            )
        self._epoch_steps = len(loader)
        return track(loader, len(loader), f"Epoch {epoch}/{self._epochs}")

    def training_step(self, model: Any, tokenizer: Any, batch: Any) -> tuple[Tensor, ...]:
        """Return a batch's loss under the defenses, its predictions and its targets."""
        inputs, targets, is_adversarial = batch
        epochs_done = len(self.history) + len(self._epoch_losses) / self._epoch_steps
        precision = in_mixed_precision if self.mixed_precision else nullcontext
        with precision(self.model_wrapper.model):
            loss, logits = defended_loss(
                model,
                tokenizer,
                self.defenses,
                inputs=training_inputs(inputs, self.defenses, self.guards, tokenizer),
                targets=targets.to(self.device),
                is_adversarial=is_adversarial.to(self.device),
                adversarial_weight=float(self.training_args.alpha),
                row_losses=self._row_losses,
                progress=epochs_done / self._epochs,
            )
        self._epoch_losses.append(loss.item())
        self._stop_unless_finite(self._epoch_losses[-1], "The loss")
        if self._is_multi_label:
            predictions = (logits > 0).long()
        else:
            predictions = logits[:, 0] if self.task_type == "regression" else logits.argmax(1)
        return loss, predictions.detach().cpu(), targets

    def evaluate(self) -> float:
        """Return the validation accuracy: macro F1 if multi-label, Pearson's r in regression."""
        if not self.eval_dataset:
            raise InputError("Give an eval_dataset to evaluate on.")
        of_defenses: dict[str, float] = {}
        if self._epoch_losses and self._training:  # This comes first, as it may change the model.
            for defense in self.defenses:
                of_defenses |= scores_after_epoch(defense, self._training)
        model, (outputs, truth) = self.model_wrapper.model, self._validation_outputs()
        if self._is_multi_label and self._epoch_losses:
            choose_thresholds(model, outputs, truth)
        scores = scores_of(model, outputs, truth)
        if self._epoch_losses:
            self._end_epoch(scores | self._scores_under_attack(scores) | of_defenses)
        return _main_score(scores)

    def _scores_under_attack(self, clean: dict[str, float]) -> dict[str, float]:
        if self._adversary is None or "accuracy" not in clean:
            return {}
        epoch = len(self.history) + 1
        return self._adversary.scores_under_attack(epoch, self.eval_dataset, clean["accuracy"])

    def _validation_outputs(self) -> tuple[np.ndarray, list[Any]]:
        """Return the guarded model's outputs for the validation rows, and the rows' labels."""
        rows, wrapper = examples_in(self.eval_dataset), self.model_wrapper
        predictor = Predictor(wrapper.model, wrapper.tokenizer, guards=self.guards)
        outputs = predictor.logits([row.input for row in rows])
        self._stop_unless_finite(outputs, "The model's output")
        return outputs, [row.label for row in rows]

    def _check_defenses(self, defenses: Sequence[Defense]) -> None:
        if not isinstance(defenses, Sequence) or not all(isinstance(d, Defense) for d in defenses):
            raise InputError("Give defenses as a list of objects, such as defenses=[MyDefense()].")
        if defenses and self.training_args.parallel and torch.cuda.device_count() > 1:
            raise InputError("Defenses train on one GPU. Set parallel=False in TrainingArgs.")
        for defense in defenses:
            if self.attack and makes_adversarial_examples(defense):
                name = type(defense).__name__
                raise InputError(f"{name} brings its own attack. Set attack=None.")
        check_together(defenses, "multi-label" if self._is_multi_label else self.task_type)

    def _shown_to_defenses(self) -> Training:
        model, tokenizer = self.model_wrapper.model, self.model_wrapper.tokenizer
        fixed_guards = [guard for guard in self.guards if not guard.randomised]

        def examples(dataset: Any) -> list[Example]:
            rows = examples_in(dataset or ())
            new = rewrite_inputs(fixed_guards, [row.input for row in rows], GuardContext(tokenizer))
            return [Example(i, sides_of(each), rows[i].label) for i, each in enumerate(new)]

        return Training(
            model=model,
            tokenizer=tokenizer,
            guards=self.guards,
            train=examples(self.train_dataset),
            validation=examples(self.eval_dataset),
            batch_size=self.training_args.per_device_train_batch_size,
        )

    def _start_history(self) -> None:
        self.history, self._best_score = [], -np.inf
        if self._resumed:
            self.history, self.best_epoch = self._resumed.history, self._resumed.best_epoch
            self._best_score = _main_score(self.history[self.best_epoch - 1])
            self._best_weights = self._resumed.part("best")

    @contextmanager
    def _with_adversary(self) -> Iterator[None]:
        attacking = [defense for defense in self.defenses if makes_adversarial_examples(defense)]
        if not attacking:
            yield
            return
        adversary = Adversary(
            attacking,
            self.model_wrapper,
            self.train_dataset,
            self.training_args,
            self.device,
            self.resources,
        )
        adversary.check(self._epochs)
        if self._resumed:
            adversary.held = self._resumed.adversarial
        with replaced(self, "_adversary", adversary):
            yield
        self.attacks_found_nothing = not adversary.held
        if self.attacks_found_nothing:
            say("Warning: training ended without one adversarial example.")

    def _steps_of_whole_training(self, stock_steps: int) -> int:
        """Add the steps that the stock loop does not know of: past epochs, and our attacks'."""
        arguments = self.training_args
        steps = stock_steps * self._epochs // arguments.num_epochs
        if self._adversary:
            rows = arguments.per_device_train_batch_size * arguments.gradient_accumulation_steps
            more = map(self._adversary.most_examples, range(1, self._epochs + 1))
            steps += sum(math.ceil(examples / rows) for examples in more)
        return steps

    def _row_losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self._is_multi_label:
            return label_losses(logits, targets)
        if self.task_type == "regression":
            return self.loss_fct(logits[:, 0], targets.to(logits.dtype))
        return self.loss_fct(logits, targets)

    def _end_epoch(self, scores: dict[str, float]) -> None:
        """Record the epoch, keep its weights if it is the best so far, and write a checkpoint."""
        loss = float(np.mean(self._epoch_losses))
        seconds = time.perf_counter() - self._epoch_started
        self._epoch_losses = []
        self.history.append({"loss": loss, "seconds": seconds, **scores})
        epoch, model = len(self.history), self.model_wrapper.model
        say(f"Epoch {epoch}: loss {loss:.3f}, validation {describe(scores)} ({seconds:.0f} s)")
        if _main_score(scores) > self._best_score:
            self._best_score, self.best_epoch = _main_score(scores), epoch
            weights = model.state_dict()
            self._best_weights = {name: w.to("cpu", copy=True) for name, w in weights.items()}
            super()._save_model_checkpoint(model, self.model_wrapper.tokenizer, best=True)
        if self._checkpoints and epoch < self._epochs:
            best = (self.best_epoch, self._best_weights)
            held = self._adversary.held if self._adversary else []
            self._checkpoints.write(model, *self._optimizer_and_scheduler, self.history, best, held)

    def _save_model_checkpoint(self, *model: Any, best: bool = False, **which: Any) -> None:
        # The stock loop has its own idea of the best epoch, which may be a clean one.
        if not best:
            super()._save_model_checkpoint(*model, **which)

    def _write_readme(self, _score: float, _epoch: int, batch_size: int) -> None:
        super()._write_readme(self._best_score, self.best_epoch, batch_size)

    def _stop_unless_finite(self, values: float | np.ndarray, subject: str) -> None:
        if not np.isfinite(values).all():
            raise TaDefenseError(
                f"{subject} turned NaN or infinite in epoch {len(self.history) + 1}, so training "
                "stopped. Try a lower learning_rate, or milder settings of the defense."
            )


def _main_score(scores: dict[str, float]) -> float:
    """Return the score that chooses the best epoch: a defense's, or else the task's own."""
    names = ("selection", "accuracy", "macro_f1", "pearson")
    return next(scores[name] for name in names if name in scores)
