import { HOUR_MS } from '../../shared/model/time.js';
import { NO_WORK } from '../../shared/state/leases.js';
import type { Flow, Steps } from '../flow.js';
import { childrenFor } from '../steps/carry-out.js';

/** Should a phase take longer, housekeeping gives the workflow a new orchestration. */
const LIMIT_MS = 30 * 24 * HOUR_MS;
/** Durable replays the whole history at each step, so after this many steps and children a new orchestration takes over. */
const ACTIONS_MAX = 200;

/**
 * A long workflow, as its orchestrator sees it. The phase is stored with the workflow, and a story that starts anew
 * skips ahead to it. Every phase is the same activity, so a release can change a story under a running instance.
 */
export class Phases<Phase extends string> {
  isOpen = true;
  calls = 0;
  private children = 0;
  private previous?: Phase;
  private resumeAt?: string;

  constructor(private readonly flow: Flow) {}

  /** Runs the phase to its end, with the launches and moves that it decides on, and answers with its outcome. */
  *phase(phase?: Phase): Steps<string | undefined> {
    while (this.isOpen && (this.resumeAt ?? phase) === phase) {
      const call = {
        phase,
        previous: this.previous,
        serial: this.calls++,
        isLast: this.calls + this.children > ACTIONS_MAX,
      };
      const answer = yield* this.flow.until('advanceProcedure', call, LIMIT_MS);
      this.isOpen = answer !== null;
      this.resumeAt = answer?.resumeAt;
      this.previous = answer?.outcome === undefined ? undefined : phase;
      const children = childrenFor(this.flow, answer?.work ?? NO_WORK);
      this.children += children.length;
      // A slow drain must hold up no other, so the next step does not wait for them.
      yield* this.flow.start(children, answer?.waitMs ?? 0);
      if (answer?.outcome !== undefined) return answer.outcome;
    }
    return undefined;
  }
}

/** Tells the story over again until the workflow has ended. The default has one phase, with no name. */
export function longWorkflow<Phase extends string>(
  story: (workflow: Phases<Phase>) => Steps<unknown> = (workflow) => workflow.phase(),
): (flow: Flow, input: object) => Steps<null> {
  return function* (flow) {
    const workflow = new Phases<Phase>(flow);
    while (workflow.isOpen) {
      const { calls } = workflow;
      yield* story(workflow);
      if (workflow.calls === calls) throw new Error('The workflow is stored in a phase that its story does not have');
    }
    return null;
  };
}
