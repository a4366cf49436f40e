// Opens a report in Chromium, moves its slider by the keyboard, and prints what was seen.
const { execSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

async function main() {
  const executablePath = execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 390, height: 800 } });
  const address = pathToFileURL(process.argv[2]).href;
  const seen = { requests: [], errors: [], stops: [] };
  page.on("request", (request) => request.url() !== address && seen.requests.push(request.url()));
  page.on("pageerror", (error) => seen.errors.push(String(error)));
  // A request that the page's policy blocks shows only here.
  page.on("console", (message) => seen.errors.push(message.text()));
  await page.goto(address);

  for (const button of await page.locator("button.more").elementHandles()) await button.click();
  const slider = page.getByRole("slider");
  await slider.press("Home");
  for (let left = Number(await slider.getAttribute("max")); left >= 0; left--) {
    seen.stops.push({
      line: await page.locator("pre").innerText(),
      tiles: (await page.locator(".tuning .tile b").allInnerTexts()).slice(0, 2),
      grey: (await page.locator(".unsupported").count()) > 0,
    });
    await slider.press("ArrowRight");
  }
  seen.images = await page.locator("img").count();
  seen.text = await page.locator("main").innerText();
  seen.overflows = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  await browser.close();
  console.log(JSON.stringify(seen));
}

main();
