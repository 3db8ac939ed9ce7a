"""The page, in real Chromium, and its server's guards."""

import asyncio
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from tests.helpers import RATE
from tests.live.rig import HALVES, TONE, gain_db
from tools.stage.rig import wait_for

TAG = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


def address(running):
    return wait_for(lambda: re.search(r"http://127\.0\.0\.1:\d+/\S+", running.stdout))[0]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium; see docs/development.md")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    context, troubles = browser.new_context(), []

    def open_page(running):
        page, home = context.new_page(), urlsplit(address(running)).netloc
        page.on("pageerror", troubles.append)
        page.on("dialog", troubles.append)
        page.on("request", lambda r: urlsplit(r.url).netloc in (home, "") or troubles.append(r))
        page.goto(address(running))
        return page

    yield open_page
    context.close()
    assert troubles == []


def test_the_page_midi_and_the_file_share_one_state_and_change_the_audio(
    server, run, preset, controller, visit, user_folder
):
    path = preset(HALVES)
    running = run(server, path, "--ui").playing()
    page, other, pad = visit(running), visit(running), controller(server).connect()
    page.get_by_label("a gain").fill("-20")
    page.get_by_label("b to output 2").click()
    page.get_by_label("b to output 5").press("Space")
    expect(other.get_by_label("a gain")).to_have_value("-20")
    expect(other.get_by_label("b to output 5")).to_have_attribute("aria-pressed", "true")
    outputs = server.loop(TONE[: RATE // 2], 5)
    assert [gain_db(outputs[0]), gain_db(outputs[4])] == pytest.approx([-26, -6], abs=0.1)
    assert not outputs[1].any()

    page.get_by_role("button", name="MIDI learn").click()
    page.get_by_label("b gain").click()
    expect(page.get_by_role("alert")).to_contain_text("Now move a knob")
    pad.send([0xB0, 9, 126], [0xB0, 9, 127])
    running.says("CC 9 now drives routes.b.gain_db")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("b gain")).to_have_value("0")
    pad.send([0xB0, 9, 127], [0xB0, 9, 91])
    expect(page.get_by_label("b gain")).to_have_value("-17")

    preset("chain: [{plugin: halves, part: 0.75}]")
    expect(page.get_by_label("halves part")).to_have_value("0.75")
    page.get_by_role("button", name="Save…").click()
    page.get_by_label("Save the live settings as").fill("tonight")
    page.keyboard.press("Enter")
    running.says("Saved the live settings")
    saved = yaml.safe_load((user_folder / "tonight.yaml").read_text())
    assert (saved["routes"]["a"]["gain_db"], saved["chain"][0]["part"]) == (-20, 0.75)
    assert saved["midi"]["controls"] == [{"cc": 9, "channel": 1, "target": "routes.b.gain_db"}]


def test_a_name_stays_text_and_a_lost_engine_is_shown(server, run, preset, visit):
    running = run(server, preset(f"chain: [{{plugin: halves, name: '{TAG}'}}]"), "--ui").playing()
    page = visit(running)
    expect(page.get_by_role("rowheader").first).to_have_text(TAG)
    assert page.locator("img").count() == 0
    page.get_by_label(f"mute {TAG}").click()
    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("the engine is gone")
    server.start()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label(f"mute {TAG}")).to_have_attribute("aria-pressed", "true")
    running.ctrl_c()
    expect(page.get_by_role("alert")).to_contain_text("stream-asa is gone")


@pytest.fixture
def demo(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return run(SimpleNamespace(folder=tmp_path, env=os.environ), "--ui", command="demo").playing()


def test_the_demo_draws_plays_records_and_loads_another_preset(demo, visit, tmp_path):
    page = visit(demo)
    page.evaluate(
        """() => {
            const start = AudioBufferSourceNode.prototype.start;
            AudioBufferSourceNode.prototype.start = function (when) {
                document.body.dataset.peak = Math.max(...this.buffer.getChannelData(0));
                start.call(this, when);
            };
        }"""
    )
    page.get_by_role("button", name="Listen").click()
    wait_for(lambda: float(page.get_attribute("body", "data-peak") or 0) > 0.02)
    page.get_by_role("button", name="Mute all").click()
    expect(page.locator("body")).to_have_attribute("data-peak", "0")
    drawn = "gram.getContext('2d').getImageData(600, 0, 40, 64).data.filter((v) => v > 99).length"
    assert page.evaluate(drawn) > 40 * 64 + 50  # beyond the alpha channel

    page.get_by_role("button", name="Record").click()
    wait_for(lambda: list(tmp_path.glob("stream-asa-takes/voice-take001.wav")))
    page.get_by_label("Preset").select_option("oscillators")
    page.get_by_role("button", name="Load").click()
    expect(page.get_by_label("Layer 1")).to_be_visible(timeout=120_000)
    expect(page.get_by_label("oscillators coupling")).to_have_value("1")


def test_strangers_and_bad_messages_are_refused(demo, tmp_path, user_folder):
    home = address(demo)
    root = home.rsplit("/", 2)[0]

    async def knock(session):
        for url, headers, status in [
            (home, {}, 200),
            (f"{root}/", {}, 403),
            (f"{root}/main.js", {}, 403),
            (f"{root}/wrong/", {}, 403),
            (f"{root}/é/", {}, 403),
            (home, {"Host": "evil.example"}, 403),
            (home, {"Origin": "http://evil.example"}, 403),
            (f"{home}..%2Fserver.py", {}, 404),
        ]:
            assert (await session.get(url, headers=headers)).status == status, (url, headers)
        for url, headers in [
            (f"{root}/wrong/socket", {}),
            (f"{home}socket", {"Origin": "null"}),
            (f"{home}socket", {"Host": "evil.example"}),
        ]:
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await session.ws_connect(url, headers=headers)
        socket = await session.ws_connect(f"{home}socket")
        (tmp_path / "secret.yaml").write_text("seed: 1")
        await socket.send_json({"do": "load", "name": str(tmp_path / "secret.yaml")})
        await socket.send_json({"do": "save", "name": "../escaped"})
        await socket.send_json({"do": "change", "target": "routes.voice.gain_db", "value": 99})
        await socket.send_str("[" * 4_000)
        await socket.send_str("x" * 5_000)
        async for _ in socket:
            pass
        assert socket.close_code == aiohttp.WSCloseCode.MESSAGE_TOO_BIG

    async def visit():
        async with aiohttp.ClientSession() as session:
            await asyncio.wait_for(knock(session), 30)

    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        pool.submit(asyncio.run, visit()).result()
    for refusal in ("there is no preset", "cannot save as", "-120 to 24 dB", "no command"):
        demo.says(refusal)
    assert not list(user_folder.parent.glob("escaped*"))
