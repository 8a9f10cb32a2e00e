import * as fs from 'node:fs';
import * as path from 'node:path';
import { stackFolders, writeTrees } from '../../project/synth/write-tree';
import { contentsOf, scratchFolders, writeFiles } from '../support/folders';

const scratch = scratchFolders();
const tree = (files: Record<string, string>, folder = 'prod', stack?: string) => ({
  folder,
  stack,
  files: new Map(Object.entries(files)),
});
const INDEX = 'prod/.keelson-files.json';

function written(files: Record<string, string>): string {
  const out = scratch();
  writeTrees(out, [tree(files)]);
  return out;
}

test('stale files and their empty folders go, and foreign files stay', () => {
  const out = written({ 'a/one.yaml': '1', 'b/two.yaml': '2', 'c/three.yaml': '3' });
  const foreign = { 'README.md': 'mine', 'prod/b/mine.yaml': 'mine', 'other/x.yaml': 'mine' };
  writeFiles(out, foreign);
  expect(writeTrees(out, [tree({ 'a/one.yaml': 'new' })])).toEqual([
    path.join(out, 'prod/b/two.yaml'),
    path.join(out, 'prod/c/three.yaml'),
  ]);
  expect(contentsOf(out)).toEqual({
    ...foreign,
    'prod/a/one.yaml': 'new',
    [INDEX]: expect.any(String),
  });
});

test('an unchanged file is not written again', () => {
  const out = written({ 'a.yaml': '1' });
  const { ino } = fs.statSync(path.join(out, 'prod/a.yaml'));
  writeTrees(out, [tree({ 'a.yaml': '1', 'b.yaml': '2' })]);
  expect(fs.statSync(path.join(out, 'prod/a.yaml')).ino).toBe(ino);
});

test('a foreign file in the way is refused, unless it is the same', () => {
  const out = scratch({ 'prod/b.yaml': 'mine' });
  expect(() => writeTrees(out, [tree({ 'a.yaml': '1', 'b.yaml': '2' })])).toThrow(
    'was not written by Keelson',
  );
  expect(contentsOf(out)).toEqual({ 'prod/b.yaml': 'mine' });
  expect(writeTrees(out, [tree({ 'b.yaml': 'mine' })])).toEqual([]);
});

test('a run that fails half-way leaves the earlier tree whole', () => {
  const out = written({ 'a.yaml': 'old', 'stale.yaml': 'old' });
  writeFiles(out, { 'prod/blocked': 'a file where a folder is needed' });
  const before = contentsOf(out);
  const next = tree({ 'a.yaml': 'new', 'new/deep/b.yaml': 'new', 'blocked/c.yaml': 'new' });
  expect(() => writeTrees(out, [next])).toThrow(`cannot write to ${out}`);
  expect(contentsOf(out)).toEqual(before);
});

test('only folders rendered from stacks/ are offered for removal', () => {
  const out = scratch({ 'README.md': 'mine' });
  writeTrees(out, [tree({ 'a.yaml': '1' }, 'prod', 'prod'), tree({ 'a.yaml': '1' }, 'by-path')]);
  expect(stackFolders(out)).toEqual(['prod']);
  writeTrees(out, [], ['prod']);
  expect(fs.readdirSync(out)).toEqual(['README.md', 'by-path']);
});

test.each(['<<<<<<< HEAD', '{"version":1,"files":["../README.md"]}', '{"version":2,"files":[]}'])(
  'an index that reads %s stops the run',
  (index) => {
    const files = { [INDEX]: index, 'README.md': 'mine' };
    const out = scratch(files);
    expect(() => writeTrees(out, [tree({})])).toThrow(
      index.includes('2') ? 'has format version 2, and this Keelson reads 1' : 'is damaged',
    );
    expect(contentsOf(out)).toEqual(files);
  },
);
