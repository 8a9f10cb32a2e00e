import { expectClusters, sideBySide } from '../../bench/local/side-by-side';
import { formatResults, runBenchmarks } from '../../bench/results';

const beside = { what: 'peer', seconds: 2 };
const run = (...benchmarks) => runBenchmarks(benchmarks, () => {});

test.each([
  [{ seconds: 1, beside, atMost: 0.5 }, true],
  [{ seconds: 1.1, beside, atMost: 0.5 }, false],
  [{ seconds: 5, atMost: 5 }, true],
  [{ seconds: 6, atMost: 5 }, false],
  [{ seconds: 1, beside, atMost: 10, memory: { peakMiB: 1023, belowMiB: 1024 } }, true],
  [{ seconds: 1, beside, atMost: 10, memory: { peakMiB: 1024, belowMiB: 1024 } }, false],
])('judges %j', async (figure, met) => {
  const results = await run({ name: 'one', run: async () => [{ work: 'work', ...figure }] });
  expect(results.figures).toMatchObject([{ benchmark: 'one', met }]);
  expect(formatResults(results)[1]).toMatch(met ? / met$/ : / MISSED$/);
});

test('says why a benchmark has no figure, and goes on to the next', async () => {
  const skipped = jest.fn();
  const results = await run(
    { name: 'a', lacks: () => 'put helm on PATH', run: skipped },
    { name: 'b', run: () => Promise.reject(new Error('no rows')) },
    { name: 'c', lacks: () => undefined, run: async () => [{ work: 'w', seconds: 1, atMost: 5 }] },
  );
  expect(skipped).not.toHaveBeenCalled();
  expect(results.figures).toHaveLength(1);
  expect(formatResults(results).slice(-2)).toEqual([
    'Skipped a: put helm on PATH',
    'FAILED b: no rows',
  ]);
});

describe('a pair of processes', () => {
  const shell = (script, more = {}) => ({ what: script, command: ['sh', '-c', script], ...more });

  test('takes turns after a warm-up, and has every run checked', () => {
    const seen = [];
    const check = ({ stdout }) => seen.push(stdout);
    sideBySide(shell('printf a', { check }), shell('printf b', { check }), 1);
    expect(seen.join('')).toBe('abab');
  });

  test('gives no figure for a process that fails or leaves work undone', () => {
    expect(() => sideBySide(shell('exit 3'), shell('true'), 1)).toThrow('ended with 3');
    const check = ({ stdout }) => expectClusters(stdout, 2);
    expect(() => sideBySide(shell('true'), shell('echo kind: Cluster', { check }), 1)).toThrow(
      'expected 2 Clusters, and found 1',
    );
  });
});
