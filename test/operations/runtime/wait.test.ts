import { ApiError } from '../../../operations/kubernetes/api';
import { Pending, retrying, waitUntil } from '../../../operations/runtime/wait';

function waiter() {
  let now = 0;
  const lines: string[] = [];
  const sleep = async (seconds: number) => void (now += seconds * 1000);
  return {
    clock: { now: () => new Date(now), sleep },
    progress: (l: string) => lines.push(l),
    lines,
  };
}

/** Gives the outcomes in turn, and the last for ever. Errors are thrown. */
function attempts(...outcomes: unknown[]) {
  return jest.fn(async () => {
    const outcome = outcomes.length > 1 ? outcomes.shift() : outcomes[0];
    if (outcome instanceof Error) throw outcome;
    return outcome;
  });
}

test('a success that comes after the deadline is still a success', async () => {
  const attempt = attempts(new Pending('starting'), 'healthy');
  expect(await waitUntil(waiter(), { seconds: 5, interval: 60 }, attempt)).toBe('healthy');
});

test('running out of time gives the last reason, status and advice', async () => {
  const attempt = attempts(new Pending('starting'), new Pending('held', 'StuckFinalizer', 'look'));
  await expect(waitUntil(waiter(), { seconds: 5 }, attempt)).rejects.toThrow(
    'StuckFinalizer: after 5 s, still held; look',
  );
});

test('a status is shown only when it changes', async () => {
  const session = waiter();
  const statuses = ['one', 'one', 'two'].map((status) => new Pending(status));
  await waitUntil(session, { seconds: 60 }, attempts(...statuses, undefined));
  expect(session.lines).toEqual(['one', 'two']);
});

test.each([0, 409, 429, 500, 503])('status %i is tried again, but not for ever', async (status) => {
  const error = new ApiError(status, 'trouble');
  expect(await retrying(waiter(), attempts(error, error, 'done'))).toBe('done');
  await expect(retrying(waiter(), attempts(error))).rejects.toBe(error);
});

test.each([new ApiError(401, 'who?'), new ApiError(403, 'no'), new TypeError('a bug')])(
  '%s ends it at once',
  async (error) => {
    const attempt = attempts(error, 'done');
    await expect(retrying(waiter(), attempt)).rejects.toBe(error);
    expect(attempt).toHaveBeenCalledTimes(1);
  },
);

test('errors that are far apart do not add up', async () => {
  const stretch = [new ApiError(503, 'busy'), ...Array(100).fill(new Pending('recovering'))];
  const attempt = attempts(...stretch, ...stretch, ...stretch, 'done');
  expect(await waitUntil(waiter(), { seconds: 3600 }, attempt)).toBe('done');
});
