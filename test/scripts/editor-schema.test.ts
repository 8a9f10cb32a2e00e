import * as fs from 'node:fs';
import * as path from 'node:path';
import Ajv from 'ajv/dist/2020';
import { environment } from '../../charts/schema/environment';
import { editorSchema } from '../../scripts/settings/editor-schema';
import eks from '../../stacks/eks';
import gke from '../../stacks/gke';
import k3d from '../../stacks/k3d';
import k3s from '../../stacks/k3s';
import { ENVIRONMENTS } from '../contract/environments';
import { ROOT } from '../support/process';
import { SMALL } from '../support/small-environment';

const text = fs.readFileSync(path.join(ROOT, 'environment.schema.json'), 'utf8');
const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(text));

function faultsOf(file: object): string[] {
  validate(JSON.parse(JSON.stringify(file)));
  return (validate.errors ?? []).map(({ instancePath, keyword }) => `${instancePath} ${keyword}`);
}

test('environment.schema.json is current; "npm run docs" writes it', () => {
  expect(text).toBe(editorSchema(environment));
});

test.each([k3d, k3s, gke, eks, ...ENVIRONMENTS])(
  'it accepts $name, which may point at it',
  (file) => {
    expect(faultsOf({ $schema: '../environment.schema.json', ...file })).toEqual([]);
  },
);

const orders = (changes: object) => ({
  databases: { orders: { ...SMALL.databases.orders, ...changes } },
});

test.each([
  [' required', { target: undefined }],
  ['/name pattern', { name: 'Prod' }],
  ['/databases/orders additionalProperties', orders({ instance: 3 })],
  ['/databases/orders/instances type', orders({ instances: 'three' })],
])('it refuses a file for "%s"', (fault, changes) => {
  expect(faultsOf({ ...SMALL, ...changes })).toContain(fault);
});
