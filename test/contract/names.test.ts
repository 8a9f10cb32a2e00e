import { render } from 'keelson';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { parse } from 'yaml';
import { describeObject } from '../../core/manifest';
import { STEPS } from '../../stacks/pulumi/steps';
import { ROOT } from '../support/process';
import { deployWithMocks } from '../support/pulumi-mocks';
import { ENVIRONMENTS } from './environments';
import { expectPinned } from './pins';

const renderings = ENVIRONMENTS.map((file) => render(file));

function selection({ spec }: any): string[] {
  const selector = spec?.selector ?? spec?.podSelector;
  if (!selector) return [];
  const { matchLabels, ...others } = selector;
  const terms = Object.entries({ ...matchLabels, ...others }).map(
    ([key, value]) => `${key}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return [`selects ${terms.sort().join(',') || 'all'}`];
}

test('the names of units, objects and Secrets, and the selectors, are pinned', () => {
  const current = renderings.flatMap(({ environment, units }) =>
    units
      .flatMap(({ name, objects, secrets }) => [
        `unit ${name}`,
        ...secrets.map((secret) => `Secret ${secret.namespace}/${secret.name}`),
        ...objects.flatMap((object) => {
          const label = describeObject(object);
          return [label, ...selection(object).map((terms) => `${label} ${terms}`)];
        }),
      ])
      .map((line) => `${environment.name}: ${line}`),
  );
  const why = 'Clusters hold it: a rename deletes the object, and most selectors cannot be changed';
  expectPinned('objects', current, why);
});

test("the project, types and names that make up Pulumi's URNs are pinned", async () => {
  const { name: project } = parse(fs.readFileSync(path.join(ROOT, 'Pulumi.yaml'), 'utf8'));
  const current = [`project ${project}`, ...Object.keys(STEPS).map((step) => `step ${step}`)];
  for (const rendering of renderings) {
    const { resources } = await deployWithMocks(rendering, { readBundle: async () => [] });
    const stack = rendering.environment.name;
    current.push(
      ...resources.flatMap(({ type, aliases, wholeName }) =>
        [...aliases, wholeName].map((name) => `${stack}: ${type}::${name}`),
      ),
    );
  }
  const why = "Pulumi's state holds it, so the next `pulumi up` would delete that resource";
  expectPinned('pulumi', current, why);
});

test('no rendered message prints a command with a placeholder', () => {
  const objects = JSON.stringify(
    renderings.flatMap(({ units }) => units.flatMap((unit) => unit.objects)),
  );
  expect(objects).toContain('keelson restore prod');
  expect(objects.match(/keelson \w+ (ENV|<)\w*/g)).toBeNull();
});
