import fc from 'fast-check';
import { Dice } from './dice.ts';
import { Stage } from './stage.ts';
import type { Climate } from './weather.ts';

/** Users, operators and the real reconcilers of one provider. It calls `stage.fail` on a breach. */
export interface World {
  /** What may happen. One that is listed twice happens twice as often. */
  readonly moves: readonly (readonly [name: string, move: (dice: Dice) => unknown])[];
  /** What is not yet as it should be in the end. */
  unsettled(): string | undefined | Promise<string | undefined>;
  /** How long it may take to settle once the faults have stopped. */
  patienceMs(): number;
  /** Deletes what users made. Once that has settled, nothing may be left. */
  deleteAll(): unknown;
}

export type WorldMaker = (stage: Stage) => World | Promise<World>;

export interface Script {
  readonly seed: number;
  readonly climate: Climate;
  readonly moves: readonly { seed: number; pauseMs: number }[];
}

export interface Outcome {
  readonly steps: number;
  readonly violation: string | undefined;
  story(): string[];
}

const seed = fc.noShrink(fc.nat());
const scripts: fc.Arbitrary<Script> = fc.record({
  seed,
  climate: fc.record({
    slow: fc.constantFrom(0, 0.02, 0.1, 0.3),
    faulty: fc.constantFrom(0, 0.02, 0.1, 0.2),
    fatal: fc.constantFrom(0, 0.002, 0.01),
  }),
  moves: fc.array(fc.record({ seed, pauseMs: fc.constantFrom(0, 5, 20, 100, 1000, 5000) }), {
    maxLength: 120,
    size: 'max',
  }),
});

const restMs = 70_000;

class Breach extends Error {}

async function perform(stage: Stage, makeWorld: WorldMaker, script: Script): Promise<void> {
  const { timeline } = stage;
  const advance = (ms: number): Promise<void> =>
    timeline.advance(ms, () => {
      if (stage.violation) throw new Breach();
    });
  const world = await makeWorld(stage);
  const moves = [...world.moves, ...Object.entries(stage.disturbances)];
  await advance(200);
  for (const { seed, pauseMs } of script.moves) {
    const dice = new Dice(seed);
    const [name, move] = dice.pick(moves) ?? [];
    let detail: unknown = '';
    stage.step(() => `* ${name ?? ''} ${typeof detail === 'string' ? detail : ''}`);
    detail = await move?.(dice);
    await advance(pauseMs);
  }

  const settle = async (breach: string): Promise<void> => {
    const deadline = timeline.elapsed() + world.patienceMs() + restMs;
    let problem: string | undefined;
    do {
      const { writes } = stage;
      await advance(restMs);
      problem =
        (await world.unsettled()) ?? (stage.writes > writes ? 'the writes never stop' : undefined);
    } while (problem && timeline.elapsed() < deadline);
    if (!problem) return;
    stage.fail(`${breach}: ${problem}`);
    throw new Breach();
  };
  stage.step(() => '* the faults stop');
  stage.weather.clear();
  await settle('no convergence');
  stage.step(() => '* everything is deleted');
  await world.deleteAll();
  await settle('a leak');
}

/** Plays one script. The same script always tells the same story. */
export async function play(makeWorld: WorldMaker, script: Script): Promise<Outcome> {
  const stage = new Stage(script.seed, script.climate);
  // Jitter and the AWS stand-in use these, and would make two runs differ.
  const real = { random: Math.random, now: Date.now };
  Math.random = () => stage.dice.next();
  Date.now = () => stage.timeline.now();
  try {
    await perform(stage, makeWorld, script);
  } catch (error) {
    if (!(error instanceof Breach)) throw error;
  } finally {
    Math.random = real.random;
    Date.now = real.now;
  }
  return { steps: stage.steps, violation: stage.violation, story: () => stage.story() };
}

export interface Search {
  readonly seed: number;
  /** It ends with the first run that brings the total past this. */
  readonly steps: number;
  /** How long it may spend on cutting a failing script down to the moves that matter. */
  readonly shrinkMs?: number;
}

export interface Findings {
  readonly runs: number;
  readonly steps: number;
  readonly failure?: Outcome & { readonly script: Script };
}

/** Plays random scripts until one breaks an invariant. */
export async function search(makeWorld: WorldMaker, options: Search): Promise<Findings> {
  const total = { runs: 0, steps: 0 };
  const property = fc.asyncProperty(fc.noBias(scripts), async (script) => {
    const { steps, violation } = await play(makeWorld, script);
    total.runs++;
    total.steps += steps;
    return violation === undefined;
  });
  const seeds = new Dice(options.seed);
  while (total.steps < options.steps) {
    const { counterexample } = await fc.check(property, {
      seed: seeds.below(2 ** 31),
      numRuns: 1,
      endOnFailure: !options.shrinkMs,
      skipAllAfterTimeLimit: options.shrinkMs,
    });
    const [script] = counterexample ?? [];
    if (script) return { ...total, failure: { ...(await play(makeWorld, script)), script } };
  }
  return total;
}
