//! Which pytest functions run for an edit outside function bodies, or of a file that no test used.

use std::collections::BTreeSet;

use crate::project::{File, Project, file};

/// One file's path, a text in it, what replaces that, and the tests that must run. A new file replaces no text.
///
/// The tests are named without `test_`. `one` stands for any one test, and `all` for every test.
type Case<'a> = (&'a str, &'a str, &'a str, &'a str);

/// It is in every project, so that running everything shows.
const BYSTANDER: (&str, &str) = ("test_bystander.py", "def test_bystander(): pass\n");

/// Measures `files` on main, and then runs each case on a branch of its own.
fn check(files: &[(&str, &str)], cases: &[Case<'_>]) {
    let files: Vec<File> = files.iter().chain([&BYSTANDER]).map(|(path, text)| file(*path, *text)).collect();
    let project = Project::new(&files);
    project.write("shortlist.toml", "full_run_share = 0\nrun_all = ['pyproject.toml', 'uv.lock']\n");
    project.add(&[]);
    let all = functions_run(&project);
    project.sh("cp -a .shortlist .git/measured").ok();
    let mut wrong = Vec::new();
    for (number, (path, old, new, expected)) in cases.iter().enumerate() {
        let before = files.iter().find(|(name, _)| name == path).map_or("", |(_, text)| text);
        assert!(before.contains(old), "{path} lacks {old}");
        project.propose(&format!("edit-{number}"), &[file(*path, before.replacen(old, new, 1))]);
        // The failures of other cases would make whole files run.
        project.sh("rm -r .shortlist && cp -a .git/measured .shortlist").ok();
        let ran = functions_run(&project);
        let is_right = match *expected {
            "all" => ran.is_superset(&all),
            "one" => ran.len() == 1 && !ran.contains("bystander"),
            _ => ran.iter().eq(BTreeSet::from_iter(expected.split_whitespace())),
        };
        if !is_right {
            wrong.push(format!("{path}: {old:?} to {new:?} ran {ran:?}, and not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Runs the job, and returns the functions that pytest reports. An error in collecting is named `error`.
fn functions_run(project: &Project) -> BTreeSet<String> {
    project.sh("shortlist run -- pytest -rA -p no:cacheprovider > .git/output");
    let mut functions = BTreeSet::new();
    for line in project.read(".git/output").lines() {
        if let Some(("PASSED" | "FAILED" | "ERROR", rest)) = line.split_once(' ') {
            let test = rest.split([' ', '[']).next().unwrap();
            let function = test.rsplit_once("::").map_or("error", |(_, function)| function);
            functions.insert(function.trim_start_matches("test_").to_owned());
        }
    }
    functions
}

const CART: &str = r#""""Carts."""
import math
from typing import TYPE_CHECKING
from .rates import VAT as RATE
if TYPE_CHECKING:
    from decimal import Decimal
LIMIT = 3
DOUBLE = LIMIT * 2
def price(amount: int, discount=0):
    """The price."""
    return amount - discount
def taxed(amount):
    return amount * RATE
def rounded(amount):
    return math.floor(amount)
def weight():
    return 1
HEAVY = weight() * 9
class Cart:
    """A cart."""
    size = 2
    def count(self):
        return self.size
    def label(self):
        return "cart"
if __name__ == "__main__":
    print(price(1))
"#;

const TEST_CART: &str = r#"import inspect, pytest
from shop import cart, Cart, price
from shop.cart import DOUBLE
@pytest.fixture
def five():
    return 5
def test_price(): assert price(2) == 2
def test_doc(): assert price.__doc__
def test_signature(): assert inspect.signature(cart.price)
def test_taxed(): assert cart.taxed(1) == 2
def test_rounded(five): assert cart.rounded(five) == 5
def test_heavy(): assert cart.HEAVY == 9
@pytest.mark.parametrize("number", [DOUBLE])
def test_double(number): assert number == 6
def test_count(): assert Cart().count() == 2
def test_label(): assert Cart().label()
def test_extra(): assert not hasattr(Cart(), "extra")
"#;

const SHOP: [(&str, &str); 4] = [
    ("shop/__init__.py", "from .cart import *\n"),
    ("shop/rates.py", "VAT = 2\nUNUSED = 1\n"),
    ("shop/cart.py", CART),
    ("test_cart.py", TEST_CART),
];

#[test]
#[ignore = "needs the runners"]
fn an_edit_outside_bodies_runs_the_tests_that_can_tell() {
    let cart = "shop/cart.py";
    check(
        &SHOP,
        &[
            (cart, "The price.", "The cost.", "doc signature"),
            (cart, "amount: int", "amount: float", "doc signature"),
            (cart, "discount=0", "discount=1", "doc signature price"),
            (cart, "def taxed", "@staticmethod\ndef taxed", "taxed"),
            (cart, "LIMIT = 3", "LIMIT = 4", "double"),
            ("shop/rates.py", "VAT = 2", "VAT = 3", "taxed"),
            (cart, "import math\n", "", "rounded"),
            (cart, "return 1\n", "return 2\n", "heavy"),
            (cart, "size = 2", "size = 3", "count"),
            (cart, "    def label", "    def extra(self): pass\n    def label", "extra"),
            (cart, "def label", "def title", "label"),
            (cart, "    def label", "    def __len__(self): return 0\n    def label", "count label extra"),
            (cart, "DOUBLE =", "TWICE =", "error"),
            (cart, "Carts.", "Baskets.", "one"),
            (cart, "import Decimal", "import Context", ""),
            (cart, "print(price(1))", "print(price(2))", "one"),
            (cart, "import math", "import math, os\ndef new(): pass", "one"),
            ("shop/rates.py", "UNUSED = 1", "UNUSED = 1 / 0", "error"),
        ],
    );
}

#[test]
#[ignore = "needs the runners"]
fn a_decorator_is_judged_with_the_functions_that_it_hands_the_class_to() {
    let shop = "def label(cls):
    def with_label(target):
        target.label = 'x'
        return target
    return with_label(target=cls)
def count_members(cls):
    cls.members = len(vars(cls))
    return cls
def labelled(cls):
    return label(cls)
def counted(cls):
    return count_members(cls)
@labelled
class Cart:
    def total(self):
        return 1
@counted
class Shelf:
    def size(self):
        return 1
";
    let tests = "from shop import Cart, Shelf
def test_cart(): assert Cart().total()
def test_shelf(): assert Shelf.members
";
    check(
        &[("shop.py", shop), ("test_shop.py", tests)],
        &[
            ("shop.py", "    def total", "    def extra(self): pass\n    def total", "one"),
            ("shop.py", "    def size", "    def extra(self): pass\n    def size", "shelf"),
        ],
    );
}

#[test]
#[ignore = "needs the runners"]
fn a_constant_that_names_a_member_looks_up_only_that_one() {
    let cart = "class Cart:\n    def count(self):\n        return 1\n";
    let tests = "from operator import attrgetter
from cart import Cart
FIXED = 'extra'
REBOUND = 'count'
REBOUND += 's'
def test_fixed():
    cart = Cart()
    assert attrgetter('count')(cart)() and not hasattr(cart, FIXED)
def test_rebound():
    cart = Cart()
    assert cart.count() and not hasattr(cart, REBOUND)
";
    check(
        &[("cart.py", cart), ("test_cart.py", tests)],
        &[
            ("cart.py", "    def count", "    def extra(self): pass\n    def count", "fixed rebound"),
            ("cart.py", "    def count", "    def counts(self): pass\n    def count", "rebound"),
        ],
    );
}

#[test]
#[ignore = "needs the runners"]
fn an_edit_of_a_test_file_runs_the_functions_that_it_concerns() {
    let tests = "test_cart.py";
    let whole_file = "price doc signature taxed rounded heavy double count label extra";
    check(
        &SHOP,
        &[
            (tests, "price(2) == 2", "price(3) == 3", "price"),
            (tests, "[DOUBLE]", "[DOUBLE, 6]", "double"),
            (tests, "@pytest.fixture", "@pytest.fixture(params=[1])", "rounded"),
            (tests, "@pytest.fixture", "@pytest.fixture(autouse=True)", whole_file),
            (tests, "@pytest.fixture", "pytestmark = []\n@pytest.fixture", whole_file),
            ("conftest.py", "", "def pytest_configure(): pass\n", "all"),
        ],
    );
}

const DESCRIBED: &str = r#"import typing
def shout(text):
    """Shouts."""
    loud: typing.Optional["Decimal"] = text
    return typing.cast("Decimal", loud)
def kept():
    """Is kept."""
TABLE = {}
TABLE["first"] = kept
class Runner:
    def jog(self):
        """Runs."""
"#;

const TEST_DESCRIBED: &str = r#"import lib, other
def test_calls(): assert lib.shout(1) and not lib.Runner().jog() and not test_calls.__doc__
def test_alias():
    function = lib.shout
    assert function.__doc__
def test_table(): assert lib.TABLE["first"].__doc__
def test_method(): assert lib.Runner().jog.__doc__
def test_members():
    runner = lib.Runner()
    assert getattr(runner, "j" + "og").__doc__
"#;

#[test]
#[ignore = "needs the runners"]
fn a_call_shows_no_docstring_and_a_type_in_quotes_names_nothing_in_other_modules() {
    check(
        &[("lib.py", DESCRIBED), ("other.py", "import os\n"), ("test_lib.py", TEST_DESCRIBED)],
        &[
            ("lib.py", "Shouts.", "Cries.", "alias"),
            ("lib.py", "Is kept.", "Is held.", "table"),
            ("lib.py", "Runs.", "Walks.", "method members"),
            ("other.py", "import os", "import os\nfrom decimal import Decimal", "one"),
        ],
    );
}

const IMPLICIT: &str = r#"import abc, dataclasses, enum, json
HANDLERS = {}
def register(function):
    HANDLERS[function.__name__] = function
    return function
@register
def first(): return 1
class Plugin:
    known = []
    def __init_subclass__(cls):
        cls.known.append(cls)
class Csv(Plugin): pass
@dataclasses.dataclass
class Point:
    x: int = 0
class Color(enum.Enum):
    RED = 1
class Encoder(json.JSONEncoder):
    pass
class Visitor:
    def visit(self, kind):
        return getattr(self, "visit_" + kind, None)
class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): pass
class Square(Shape):
    def area(self):
        return 1
def command(function):
    function.help = function.__doc__
    return function
@command
def deploy():
    """Deploys."""
class Sized:
    size = 1
    def twice(self):
        return self.size * 2
Alias = Sized
class Box(Alias):
    def width(self):
        return self.size
"#;

const TEST_IMPLICIT: &str = r#"import lib
def test_handlers(): assert len(lib.HANDLERS) == 1
def test_plugins(): assert len(lib.Plugin.known) == 1
def test_point(): assert repr(lib.Point()) == "Point(x=0)"
def test_color(): assert len(lib.Color) == 1
def test_encoder(): assert lib.Encoder().encode(1) == "1"
def test_visitor(): assert lib.Visitor().visit("text") is None
def test_square(): assert lib.Square()
def test_help(): assert lib.deploy.help == "Deploys."
def test_box(): assert lib.Box().width() == 1
"#;

#[test]
#[ignore = "needs the runners"]
fn what_needs_no_mention_runs_the_users_of_the_class_or_the_file() {
    let whole_file = "handlers plugins point color encoder visitor square help box";
    check(
        &[("lib.py", IMPLICIT), ("test_lib.py", TEST_IMPLICIT)],
        &[
            ("lib.py", "class Plugin:", "@register\ndef second(): pass\nclass Plugin:", "handlers"),
            ("lib.py", "@register\n", "", "handlers"),
            ("lib.py", "class Csv", "class Xml(Plugin): pass\nclass Csv", "plugins"),
            ("lib.py", "x: int = 0", "x: int = 0\n    y: int = 0", "point"),
            ("lib.py", "RED = 1", "RED = 1\n    BLUE = 2", "color"),
            ("lib.py", "Encoder):\n    pass", "Encoder):\n    def iterencode(self): pass", "encoder"),
            ("lib.py", "class Visitor:", "class Visitor:\n    def visit_text(self): pass", "visitor"),
            ("lib.py", "def area(self):\n", "def surface(self):\n", "square"),
            ("lib.py", "size = 1", "size = 2", "box"),
            ("lib.py", "\"Deploys.", "\"Ships.", "help"),
            ("lib.py", "HANDLERS = {}", "HANDLERS = {}\njson.encoder.FLOAT = 1", whole_file),
        ],
    );
}

const PYPROJECT: &str =
    "[project]\nname = 'shop'\nversion = '1.0'\ndependencies = []\n[tool.pytest.ini_options]\n";

const TEST_FILES: &str = r#"import colorsys, os, subprocess
def test_listing(): assert os.listdir("data")
def test_version(): assert open("pyproject.toml").read()
def test_process(): subprocess.run(["cat", "README.md"], check=True)
"#;

#[test]
#[ignore = "needs the runners"]
fn a_file_that_no_test_used_runs_only_the_tests_that_may_have() {
    check(
        &[
            ("pyproject.toml", PYPROJECT),
            ("uv.lock", "[[package]]\nname = 'shop'\nversion = '1.0'\nsource = { editable = '.' }\n"),
            ("README.md", "Words.\n"),
            ("data/a.json", "1\n"),
            ("examples/demo.py", "print(1)\n"),
            ("native/fast.c", "int a;\n"),
            ("test_files.py", TEST_FILES),
        ],
        &[
            ("README.md", "Words", "More", "process"),
            ("notes.txt", "", "Notes.\n", "process"),
            ("examples/demo.py", "1", "2", "process"),
            ("data/b.json", "", "2\n", "listing process"),
            ("pyproject.toml", "1.0", "1.1", "version process"),
            ("uv.lock", "1.0", "1.1", "process"),
            ("colorsys.py", "", "SHADOWS = True\n", "listing version process"),
            ("pyproject.toml", "[]", "['attrs']", "all"),
            ("native/fast.c", "a", "b", "all"),
            ("requirements-dev.txt", "", "attrs\n", "all"),
        ],
    );
}
