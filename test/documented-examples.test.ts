import * as fs from 'node:fs';
import * as path from 'node:path';
import { Testing } from 'cdk8s';
import * as keelson from 'keelson';
import ts from 'typescript';
import { identities } from './support/chart';
import { typeErrors } from './support/compile';
import { ROOT } from './support/process';

function exampleIn(page: string): string {
  const text = fs.readFileSync(path.join(ROOT, 'docs', page), 'utf8');
  return /^```ts\n(.*?)^```/ms.exec(text)![1]!;
}

function evaluate(source: string): any {
  const exports = {};
  const code = ts.transpile(source, { module: ts.ModuleKind.CommonJS });
  const load = (name: string) => (name === 'keelson' ? keelson : jest.requireActual(name));
  new Function('require', 'exports', code)(load, exports);
  return exports;
}

const chart = exampleIn('constructs.md');
const environment = exampleIn('first-environment.md');
const replicas = exampleIn('replicas.md');

test('the examples compile', () => {
  const errors = typeErrors({ chart, environment, replicas });
  expect(errors).toEqual({ chart: [], environment: [], replicas: [] });
});

test('the chart holds a backed-up database and its application, and asks for two Secrets', () => {
  const example = evaluate(chart);
  expect(identities(Testing.synth(example.chart))).toEqual(
    expect.arrayContaining([
      'Cluster shop/orders',
      'ScheduledBackup shop/orders-backup',
      'Deployment shop/api',
    ]),
  );
  expect(example.secrets).toMatchObject([{ name: 'orders-owner' }, { name: 'orders-ca' }]);
});

test('the first environment renders without a warning', () => {
  const { databases, warnings } = keelson.render(evaluate(environment).default);
  expect([databases.map(({ name }) => name), warnings]).toEqual([['orders'], []]);
});
