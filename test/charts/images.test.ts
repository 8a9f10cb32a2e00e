import { type Environment, render } from 'keelson';
import { gitopsTree } from '../../charts/environment/gitops-tree';
import { replaceImage } from '../../charts/units/images';
import { SMALL } from '../support/small-environment';

test.each([
  ['a.io/team/api:1', {}, 'a.io/team/api:1'],
  ['a.io/team/api:1', { 'a.io/': 'b.io/cache/' }, 'b.io/cache/team/api:1'],
  ['a.io/team/api:1', { 'a.io': 'b.io:5000' }, 'b.io:5000/team/api:1'],
  ['a.io/team/api:1', { 'a.io/team/api': 'b.io:5000/api' }, 'b.io:5000/api:1'],
  ['a.io/team/api:1', { 'a.io/team/api': 'b.io/api:2' }, 'b.io/api:2'],
  ['a.io/team/api:1', { 'a.io/team/api': 'api:2' }, 'api:2'],
  ['a.io/team/api:1', { 'a.io/team/api': 'b.io/api@sha256:ab' }, 'b.io/api@sha256:ab'],
  ['a.io/team/api@sha256:ab', { 'a.io/team/api': 'b.io/api' }, 'b.io/api@sha256:ab'],
  ['a.io/team/api:1', { 'a.io/team': 'c.io', 'a.io': 'b.io' }, 'c.io/api:1'],
  ['a.io/team/api-sidecar:1', { 'a.io/team/api': 'b.io/api' }, 'a.io/team/api-sidecar:1'],
  ['a.io/team/api:1.2', { 'a.io/team/api:1': 'b.io/api:9' }, 'a.io/team/api:1.2'],
  ['a.io:5000/api:1', { 'a.io': 'b.io/cache' }, 'a.io:5000/api:1'],
  ['a.io:5000/api:1', { 'a.io:5000': 'b.io' }, 'b.io/api:1'],
])('%s with %j is %s', (image, replace, expected) => {
  expect(replaceImage({ images: { replace } } as Environment, image)).toBe(expected);
});

test('replacing the registries leaves no image behind', () => {
  const registries = ['ghcr.io', 'quay.io', 'docker.io', 'example.org'];
  const environment = {
    ...SMALL,
    plugin: {},
    stores: { main: { kind: 'in-cluster' } },
    databases: { orders: { ...SMALL.databases.orders, poolers: { main: {} } } },
    apps: { ...SMALL.apps, far: { ...SMALL.apps.api, database: undefined, dsn: 'host=far' } },
  };
  const registriesIn = (input: unknown) => {
    const text = [...gitopsTree(render(input)).values()].join('');
    return registries.filter((registry) => text.includes(`${registry}/`));
  };
  const replace = Object.fromEntries(registries.map((registry) => [registry, 'mirror.corp.net']));
  expect(registriesIn(environment)).toEqual(registries);
  expect(registriesIn({ ...environment, images: { replace } })).toEqual([]);
});
