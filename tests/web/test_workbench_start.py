"""The first start and the administrator's page, in a real browser."""

import pytest
from browser import HOSTILE, opened, press, visit
from conftest import DECOYS
from playwright.sync_api import expect
from serving import running

from treadbase import Library
from treadbase.cases import accounts

pytest_plugins = ["browser"]
pytestmark = pytest.mark.slow
PASSWORD = "correct horse battery"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(accounts, "SCRYPT_COST", (16, 8, 1))
    with running(Library(tmp_path / "new")) as server:
        yield server


def add_user(page, name, again=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Once more").fill(again)
    press(page, "Add")


def test_an_empty_library_offers_four_ways_and_takes_another_labs_export(page, server, tmp_path):
    (other := Library(tmp_path / "other")).add(DECOYS[0], prints=True)
    other.export(tmp_path / "soles.zip")
    visit(page, server)
    offers = ["Try the demo", "Add a folder", "Add a shop", "Add an export"]
    expect(page.locator(".choice button")).to_have_text(offers)
    page.locator("[name=export]").set_input_files(tmp_path / "soles.zip")
    expect(page.get_by_role("link", name="1 reference")).to_be_visible()
    page.goto(server.address)
    expect(page.get_by_text("No cases yet")).to_be_visible()


def test_the_free_weights_are_chosen_at_the_first_start_and_stay(page, server, tmp_path):
    visit(page, server)
    expect(page.get_by_text("for non-commercial research only")).to_be_visible()
    press(page, "Choose the weights…")
    page.get_by_label("Set").select_option("free")
    press(page, "Use this set")
    expect(page.get_by_text("Weights: The free set, under the MIT licence.")).to_be_visible()
    assert set(Library(tmp_path / "new").store.chosen_weights().values()) == {"free"}


def test_an_administrator_backs_up_and_adds_users_and_an_examiner_cannot(page, server, tmp_path):
    visit(page, server, "administration")
    press(page, "Back up…")
    page.get_by_label("Folder").fill("somewhere")
    press(page, "Back up")
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("whole path")
    page.get_by_label("Folder").fill(str(tmp_path / "usb"))
    press(page, "Back up")
    expect(page.get_by_role("cell", name="Copied and verified")).to_be_visible()

    press(page, "Add a user…")
    add_user(page, "Ann Lee", again="a slip of the finger")
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("differ")
    add_user(page, "Ann Lee")
    expect(page.locator("#examiner")).to_have_text("Ann Lee")
    press(page, "Add a user…")
    page.get_by_label("Role").select_option("administrator")
    add_user(page, HOSTILE)
    expect(page.get_by_role("cell", name=HOSTILE)).to_be_visible()

    page.get_by_role("row", name="Ann Lee Administrator").get_by_text("Role…").click()
    page.get_by_label("Role").select_option("examiner")
    press(page, "Change the role")
    expect(page.get_by_text("No cases yet")).to_be_visible()
    opened(page)
    expect(page.get_by_role("link", name="Administration")).to_have_count(0)
