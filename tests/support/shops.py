"""One small shop in each language, with right refactors of it.

In each, `shipping` is the function that moves. It uses every local variable that it declares.
"""

from dataclasses import dataclass

from tests.support.accounts import rename, replace


@dataclass(frozen=True)
class Shop:
    files: dict
    shipping: str  # the text of that function
    move: tuple  # the edits that move it to a new file
    renames: dict  # an edit for each kind of rename


def _renames(**pairs):
    return {kind: rename(*pair.split()) for kind, pair in pairs.items()}


_PYTHON = """def shipping(weights, express=False):
    cost = 0
    for weight in weights:
        if weight > LIMIT and not express:
            cost += math.ceil(weight / 2) * RATE
        else:
            cost -= min(weight, 3)
    labels = [f"{part:>4} kg\\n" for part in weights if part != 1]
    try:
        return cost / len(labels), "paid"
    except ZeroDivisionError:
        return None, labels[-1:]
"""
PYTHON = Shop(
    {
        "shop/__init__.py": "from shop.fees import shipping\n\n__all__ = ['shipping']\n",
        "shop/rates.py": "LIMIT = 10\nRATE = 4\n",
        "shop/fees.py": f"import math\n\nfrom .rates import LIMIT, RATE\n\n\n{_PYTHON}\n\ndef tax(amount):\n"
        "    return amount // 5\n",
        "shop/cart.py": "from shop import fees\n\n\nclass Cart:\n    def __init__(self, weights):\n"
        "        self.weights = weights\n\n"
        "    def total(self):\n        return fees.shipping(self.weights), fees.tax(9)\n\n\n"
        "def checkout(basket: 'Cart'):\n    return basket.total() or Cart([]).total()\n",
    },
    _PYTHON,
    (
        replace(_PYTHON, ""),
        replace("import math\n\nfrom .rates import LIMIT, RATE\n", ""),
        replace("shop.fees import shipping", "shop.post import shipping"),
        replace("from shop import fees\n", "from shop import fees\nfrom shop.post import shipping\n"),
        replace("fees.shipping", "shipping"),
        {"shop/post.py": f"import math\nfrom shop.rates import RATE, LIMIT\n{_PYTHON}"},
    ),
    _renames(
        function="shipping postage",
        local="cost price",
        method="total due",
        type="Cart Trolley",
        module="fees charges",
    ),
)

_JAVASCRIPT = """function shipping(weights, express = false) {
  let cost = 0
  for (const weight of weights) {
    if (weight > LIMIT && !express) {
      cost += Math.ceil(weight / 2) * RATE
    } else {
      cost -= Math.min(weight, 3)
    }
  }
  const labels = weights.filter(part => part !== 1).map(part => `${part} kg\\n`)
  return { mean: cost / labels.length, labels, state: labels?.[0] ?? 'paid' }
}
"""
_CART = (
    "class Cart {\n  constructor(weights) { this.weights = weights }\n"
    "  total() { return [fees.shipping(this.weights), fees.tax(9)] }\n}\n"
    "function checkout(basket) { return basket.total() || new Cart([]).total() }\n"
)
_JS_RENAMES = _renames(
    function="shipping postage",
    local="cost price",
    method="total due",
    type="Cart Trolley",
    module="fees charges",
)
JAVASCRIPT = Shop(
    {
        "lib/rates.js": "const LIMIT = 10\nconst RATE = 4\nmodule.exports = { LIMIT, RATE }\n",
        "lib/fees.js": f"const {{ LIMIT, RATE }} = require('./rates')\n{_JAVASCRIPT}exports.shipping = shipping\n"
        "exports.tax = (amount) => amount / 5\n",
        "lib/cart.js": f"const fees = require('./fees')\n{_CART}module.exports = {{ Cart, checkout }}\n",
    },
    _JAVASCRIPT,
    (
        replace(
            f"const {{ LIMIT, RATE }} = require('./rates')\n{_JAVASCRIPT}exports.shipping = shipping\n", ""
        ),
        replace("class Cart", "const { shipping } = require('./post/index.js')\nclass Cart"),
        replace("fees.shipping", "shipping"),
        {
            "lib/post/index.js": f"const {{ RATE, LIMIT }} = require('../rates')\n"
            f"{_JAVASCRIPT}module.exports = {{ shipping }}\n"
        },
    ),
    _JS_RENAMES,
)

_TYPESCRIPT = _JAVASCRIPT.replace(
    "(weights, express = false)", "(weights: number[], express = false): object"
)
TYPESCRIPT = Shop(
    {
        "src/rates.ts": "export const LIMIT = 10\nexport const RATE = 4\n",
        "src/fees.ts": f"import {{ LIMIT, RATE }} from './rates'\n"
        f"export {_TYPESCRIPT}export const tax = (amount: number) => amount / 5\n",
        "src/cart.ts": f"import * as fees from './fees.js'\nexport {_CART}".replace(
            "(basket)", "(basket: Cart)"
        ),
        "src/index.ts": "export * from './cart'\nexport { shipping } from './fees'\n",
    },
    _TYPESCRIPT,
    (
        replace(f"import {{ LIMIT, RATE }} from './rates'\nexport {_TYPESCRIPT}", ""),
        replace("{ shipping } from './fees'", "{ shipping } from './post'"),
        replace("export class Cart", "import { shipping } from './post'\nexport class Cart"),
        replace("fees.shipping", "shipping"),
        {"src/post.ts": f"import {{ RATE, LIMIT }} from './rates'\n{_TYPESCRIPT}export {{ shipping }}\n"},
    ),
    _JS_RENAMES,
)

_GO = """func Shipping(weights []int, express bool) (int, string) {
	cost := 0
	for _, weight := range weights {
		if weight > rates.Limit && !express {
			cost += weight / 2 * rates.Rate
		} else {
			cost -= min(weight, 3)
		}
	}
	label := fmt.Sprintf("%4d kg\\n", len(weights[1:]))
	defer func() { cost++ }()
	return cost, label
}
"""
_GO_HEAD = 'import (\n\t"fmt"\n\n\t"example.com/shop/rates"\n)\n\n'
GO = Shop(
    {
        "go.mod": "module example.com/shop\n",
        "rates/rates.go": "package rates\n\nconst (\n\tLimit = 10\n\tRate  = 4\n)\n",
        "fees/fees.go": f"package fees\n\n{_GO_HEAD}{_GO}\nfunc Tax(amount int) int {{ return amount / 5 }}\n",
        "cart.go": 'package shop\n\nimport "example.com/shop/fees"\n\ntype Cart struct{ weights []int }\n\n'
        "func (c *Cart) Total() int {\n\tn, _ := fees.Shipping(c.weights, true)\n\treturn n + fees.Tax(9)\n}\n",
        "checkout.go": "package shop\n\nfunc Checkout(weights []int) int { return (&Cart{weights: weights}).Total() }\n",
    },
    _GO,
    (
        replace(_GO_HEAD + _GO, ""),
        replace("\ntype Cart", 'import "example.com/shop/post"\n\ntype Cart'),
        replace("fees.Shipping", "post.Shipping"),
        {"post/post.go": f"package post\n\n{_GO_HEAD}{_GO}"},
    ),
    _renames(
        function="Shipping Postage",
        local="cost price",
        method="Total Due",
        type="Cart Trolley",
        module="fees charges",
    ),
)

_JAVA = """    static String shipping(List<Integer> weights, boolean express) {
        long cost = 0;
        for (int weight : weights) {
            if (weight > Rates.LIMIT && !express) {
                cost += Math.abs(weight / 2) * Rates.RATE;
            } else {
                cost -= Math.min(weight, 3);
            }
        }
        long count = weights.stream().filter(part -> part != 1).count();
        return count == 0 ? "paid" : (int) cost / count + " kg\\n";
    }
"""
_JAVA_HEAD = "package com.shop;\n\nimport java.util.List;\n\n"
JAVA = Shop(
    {
        "src/com/shop/Rates.java": "package com.shop;\n\nclass Rates {\n    static final int LIMIT = 10;\n"
        "    static final int RATE = 4;\n}\n",
        "src/com/shop/Fees.java": f"{_JAVA_HEAD}class Fees {{\n{_JAVA}\n"
        f"    static int tax(int amount) {{ return amount / 5; }}\n}}\n",
        "src/com/shop/Cart.java": f"{_JAVA_HEAD}public class Cart {{\n    private final List<Integer> weights;\n\n"
        "    public Cart(List<Integer> weights) { this.weights = weights; }\n\n"
        "    public String total() { return Fees.shipping(weights, true) + Fees.tax(9); }\n}\n",
        "src/com/till/Till.java": "package com.till;\n\nimport com.shop.Cart;\n\nclass Till {\n"
        "    String checkout(Cart basket) { return basket.total() + new Cart(null).total(); }\n}\n",
    },
    _JAVA,
    (
        replace(_JAVA, ""),
        replace("Fees.shipping", "Post.shipping"),
        {"src/com/shop/Post.java": f"{_JAVA_HEAD}final class Post {{\n{_JAVA}}}\n"},
    ),
    _renames(
        function="shipping postage",
        local="cost price",
        method="total due",
        type="Cart Trolley",
        module="shop store",
    ),
)

_RUST = """pub fn shipping(weights: &[i64], express: bool) -> Option<String> {
    let mut cost = 0;
    for weight in weights {
        if *weight > LIMIT && !express {
            cost += weight / 2 * rates::RATE;
        } else {
            cost -= cmp::min(*weight, 3);
        }
    }
    let count = weights.iter().filter(|part| **part != 1).count();
    match count {
        0 => None,
        other => Some(format!("{:>4} kg {other}\\n", cost / 7)),
    }
}
"""
_RUST_HEAD = "use std::cmp;\n\nuse crate::rates::{self, LIMIT};\n\n"
RUST = Shop(
    {
        "Cargo.toml": '[package]\nname = "shop"\n',
        "src/lib.rs": "mod cart;\nmod fees;\nmod rates;\n\npub use cart::Cart;\npub use fees::shipping;\n",
        "src/rates.rs": "pub const LIMIT: i64 = 10;\npub const RATE: i64 = 4;\n",
        "src/fees.rs": f"{_RUST_HEAD}{_RUST}\npub fn tax(amount: i64) -> i64 {{\n    amount / 5\n}}\n",
        "src/cart.rs": "#[derive(Debug, Clone)]\npub struct Cart {\n    weights: Vec<i64>,\n}\n\nimpl Cart {\n"
        "    pub fn total(&self) -> Option<String> {\n"
        "        crate::fees::shipping(&self.weights, super::fees::tax(9) > 1)\n    }\n}\n\n"
        "#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn empty() {\n"
        "        assert_eq!(Cart { weights: vec![] }.total(), None);\n    }\n}\n",
    },
    _RUST,
    (
        replace(_RUST_HEAD + _RUST, ""),
        replace("mod rates;", "mod post;\nmod rates;"),
        replace("fees::shipping", "post::shipping"),
        {"src/post.rs": _RUST_HEAD + _RUST},
    ),
    _renames(
        function="shipping postage",
        local="cost price",
        method="total due",
        type="Cart Trolley",
        module="fees charges",
    ),
)

SHOPS = {
    "python": PYTHON,
    "javascript": JAVASCRIPT,
    "typescript": TYPESCRIPT,
    "go": GO,
    "java": JAVA,
    "rust": RUST,
}
