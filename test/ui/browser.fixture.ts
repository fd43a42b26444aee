import { mkdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import { findExecutables, SetupError } from '@muster/local-cluster';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';

const SCREENSHOTS = fileURLToPath(new URL('dist/screenshots/', import.meta.url));
const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

function findChromium(): string {
  const path = process.env.CHROMIUM || NAMES.flatMap((name) => findExecutables(name))[0];
  if (path) return path;
  throw new SetupError(
    'These tests need Chromium. Install it (on Debian: sudo apt-get install chromium), or set CHROMIUM to the path of a Chromium or Chrome.',
  );
}

/**
 * Gives a function that opens a URL in a new browser window. A test fails if its page throws, breaks its
 * Content-Security-Policy, or asks for anything outside its own origin.
 */
export function useBrowser(): (url: string, options?: BrowserContextOptions) => Promise<Page> {
  const executablePath = findChromium();
  let browser: Browser;
  const problems: string[] = [];
  beforeAll(async () => {
    // Playwright itself turns off Chromium's background networking, updates and sync.
    browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(problems.splice(0)).toEqual([]);
  });
  afterAll(() => browser?.close());

  return async (url, options) => {
    const context = await browser.newContext({ viewport: { width: 1360, height: 800 }, ...options });
    // The limit only has to catch a hang.
    context.setDefaultTimeout(120_000);
    context.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) problems.push(`asked for ${request.url()}`);
    });
    context.on('weberror', (error) => problems.push(String(error.error())));
    context.on('console', (message) => {
      if (/Content.Security.Policy|Trusted/i.test(message.text())) problems.push(message.text());
    });
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
}

/** Saves the whole page, and checks that none of it needs sideways scrolling. */
export async function screenshot(page: Page, name: string, fullPage = true): Promise<void> {
  mkdirSync(SCREENSHOTS, { recursive: true });
  await page.evaluate(() => scrollTo(0, 0));
  await page.screenshot({ path: `${SCREENSHOTS}${name}.png`, fullPage });
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}
