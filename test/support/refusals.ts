import { render } from '../../charts/environment/render';
import { EnvironmentError, formatProblem } from '../../core/problem';

export const DATABASE = {
  namespace: 'shop',
  postgres: '17.10',
  storage: '20Gi',
  backup: { store: 'main' },
};
export const STORE = {
  kind: 's3',
  bucket: 'backups',
  credentialsSecret: 'keys',
  readOnlySecret: 'reader',
};
export const APP = { namespace: 'shop', image: 'registry.example.org/api:1', port: 8080 };

/** A sound environment with the database `orders`, and these settings on top. */
export function environment(settings: object = {}, orders: object = {}): any {
  return {
    name: 'prod',
    target: { kind: 'k3s', context: 'prod' },
    recoveryKey: false,
    stores: { main: STORE },
    ...settings,
    databases: { orders: { ...DATABASE, ...orders }, ...(settings as any).databases },
  };
}

export const orders = (settings: object) => environment({}, settings);

/** With an override of the spec of the objects that `selector` selects. */
export const overriding = (selector: string, spec: unknown, settings: object = {}) =>
  orders({ ...settings, overrides: { [selector]: { spec } } });

export function problemsOf(input: unknown): string[] {
  try {
    render(input);
    return [];
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    return error.problems.map(formatProblem);
  }
}

export const warningsOf = (input: unknown) => render(input).warnings.map(formatProblem);

/** The start of the one message that `bad` draws, and a neighbour that draws none. */
export type Pair = readonly [message: string, bad: unknown, good: unknown];

/** The two files differ only in the value given to `file`. */
export const pair = (
  message: string,
  file: (value: any) => unknown,
  bad: unknown,
  good: unknown,
): Pair => [message, file(bad), file(good)];

export function expectPair([message, bad, good]: Pair, found = problemsOf): void {
  const lines = found(bad).map((line) => line.replace(/^databases\.orders\./, ''));
  expect(lines.map((line) => (line.startsWith(message) ? message : line))).toEqual([message]);
  expect(found(good)).toEqual([]);
}
