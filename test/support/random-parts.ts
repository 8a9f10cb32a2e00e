// The dice, and the settings that several kinds of entry share.
import fc from 'fast-check';

const AWKWARD = ['on', '0o14', `it's "quoted"`, '$(whoami) $$', 'a: b # c', '1e3', 'null', 'ünï'];

/** Draws from fast-check's generator, so a failing case can be replayed from its seed. */
export class Dice {
  constructor(private readonly draw: fc.GeneratorValue) {}
  int = (min: number, max: number): number => this.draw(fc.integer, { min, max });
  pick = <T>(...choices: T[]): T => choices[this.int(0, choices.length - 1)]!;
  flag = (): boolean => this.pick(false, true);
  text = (): string => this.pick(...AWKWARD);
  /** Each of the settings, or not. */
  some = (settings: Record<string, unknown>): Record<string, any> =>
    Object.fromEntries(
      Object.entries(settings).filter(([, value]) => value !== undefined && this.int(0, 2) > 0),
    );
}

export const key = (name: string) => ({ secret: 'given', key: name });
export const image = (name: string) => `registry.example.org/team/${name}:1.2`;

export const resources = ({ some, pick }: Dice) =>
  some({
    requests: some({
      cpu: pick<unknown>('250m', 1, 0.5),
      memory: '1Gi',
      'ephemeral-storage': '1G',
    }),
    limits: some({ cpu: 2, memory: '1.5Gi', 'ephemeral-storage': '2G' }),
  });

export const placement = ({ some }: Dice) =>
  some({
    nodeSelector: { 'example.org/disk': 'on' },
    nodes: ['node-1', 'node-2', 'node-3'],
    tolerations: [
      { operator: 'Exists' },
      { key: 'a', operator: 'Equal', value: 'b', effect: 'NoExecute', tolerationSeconds: 60 },
    ],
    priorityClassName: 'high',
  });

export const probe = ({ some }: Dice) =>
  some({ initialDelaySeconds: 0, periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 6 });
export const probes = (dice: Dice, more = {}) =>
  dice.some({
    startup: { ...probe(dice), ...more },
    readiness: { ...probe(dice), ...more },
    liveness: { ...probe(dice), ...more },
  });
export const workload = (dice: Dice, name: string) =>
  dice.some({ image: image(name), resources: resources(dice), placement: placement(dice) });
export const noted = (kind: string, dice: Dice) => ({
  [kind]: { metadata: { annotations: { note: dice.text() } } },
});
export const configMap = (name: string, dice: Dice, namespace?: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace },
  data: { text: dice.text() },
});
