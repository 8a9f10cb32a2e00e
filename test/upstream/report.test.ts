// The page of `keelson report` in a real browser. KEELSON_CHROMIUM names another than Debian's.
import { pathToFileURL } from 'node:url';
import { type Browser, chromium, type Page } from 'playwright-core';
import { asHtml } from '../../cli/evidence/html';
import type { Evidence } from '../../operations/evidence/format';
import { EVENTFUL, evidenceWith, namedEverywhere } from '../support/evidence';
import { scratchFolders } from '../support/folders';
import { loopbackServers } from '../support/loopback';

const scratch = scratchFolders();
const serve = loopbackServers();
let browser: Browser;

beforeAll(async () => {
  const executablePath = process.env.KEELSON_CHROMIUM ?? '/usr/bin/chromium';
  browser = await chromium.launch({ executablePath });
});
afterAll(() => browser.close());

async function open(evidence: Evidence, width = 1280) {
  const url = pathToFileURL(`${scratch({ 'report.html': asHtml(evidence) })}/report.html`).href;
  const page = await browser.newPage({ viewport: { width, height: 800 } });
  const [requests, messages]: [string[], string[]] = [[], []];
  page.on('request', (request) => request.url() !== url && requests.push(request.url()));
  // What the policy refuses is said here too.
  page.on('console', (message) => messages.push(message.text()));
  await page.goto(url);
  return { page, requests, messages };
}

const elementsOf = (page: Page) =>
  page.$$eval('*', (all) => all.map((each) => [each.tagName, ...each.getAttributeNames()].join()));

async function overflowing(page: Page): Promise<string[]> {
  return page.$$eval('body *', (all) =>
    all
      .filter((each) => {
        const { left, right } = each.getBoundingClientRect();
        const spills = each instanceof HTMLElement && each.scrollWidth > each.clientWidth + 1;
        return left < 0 || right > document.documentElement.clientWidth || spills;
      })
      .map((each) => each.outerHTML.slice(0, 100)),
  );
}

test('names that hold HTML stay text, and the page asks for nothing', async () => {
  const server = await serve((_request, response) => response.end());
  const name = `"'></title></style></svg></td><script>console.log(1)</script><img src=${server}> &lt;`;
  const { page, requests, messages } = await open(namedEverywhere(name));
  expect(await elementsOf(page)).toEqual(await elementsOf((await open(namedEverywhere('a'))).page));
  expect(await page.locator('script, img').count()).toBe(0);
  expect(await page.title()).toContain(name);
  expect(await page.locator('#summary a').allTextContents()).toEqual([name, name]);
  expect([requests, messages]).toEqual([[], []]);
});

test('its policy would stop a script that got in', async () => {
  const { page } = await open(evidenceWith({}));
  await page.evaluate(() => {
    const script = document.createElement('script');
    script.textContent = 'document.title = "ran"';
    document.body.append(script);
  });
  expect(await page.title()).toBe('Evidence of restores in prod');
});

test.each([375, 1000])('nothing overflows at %d px, with every table unfolded', async (width) => {
  const long = namedEverywhere(`<b>${'W'.repeat(120)}</b>`);
  const databases = [...long.databases, ...evidenceWith(EVENTFUL).databases];
  const { page } = await open({ ...long, databases }, width);
  for (const summary of await page.locator('summary').all()) await summary.click();
  expect(await page.locator('tbody tr:not(:visible)').count()).toBe(0);
  expect(await overflowing(page)).toEqual([]);
});

test('the summary leads to the plots, which have a mark for each drill', async () => {
  const { page } = await open(evidenceWith(EVENTFUL, { name: 'other' }));
  await page.getByRole('link', { name: 'orders' }).click();
  const plot = (name: string) => page.locator(':target').getByRole('img', { name });
  expect(await plot('Recoverable window').locator('circle').count()).toBe(82);
  // Two windows, the hole between them, and two periods without a drill.
  expect(await plot('Recoverable window').locator('rect').count()).toBe(5);
  expect(await plot('Restore time').locator('circle').count()).toBe(82);
});

test('what a screen folds away is printed', async () => {
  const { page } = await open(evidenceWith(EVENTFUL), 700);
  const hidden = page.locator('tbody tr:not(:visible)');
  expect(await hidden.count()).toBe(84 + 30);
  await page.emulateMedia({ media: 'print' });
  expect(await hidden.count()).toBe(0);
  expect(await overflowing(page)).toEqual([]);
});
