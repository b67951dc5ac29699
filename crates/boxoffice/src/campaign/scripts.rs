//! The campaign's scripts. Each is a main part and the modules that it may require.

use crate::store::Script;

/// Redis has no `require`, so each script gets its own. Redis also builds a script's functions
/// afresh for every call, and this way it builds only those that the call needs.
macro_rules! script {
    ($main:literal $(with $($module:literal),+)?) => {
        Script::new(concat!(
            $(
                // The nils make room for the modules of a plain order.
                "local require\n",
                "local modules = { call=nil, book=nil, plan=nil, subject=nil, sell=nil, section=nil }\n",
                "local function build(name)\n",
                $(
                    "if name == '", $module, "' then\n",
                    include_str!(concat!("lua/", $module, ".lua")),
                    "end\n",
                )+
                "end\n",
                "function require(name)\n",
                "  local module = modules[name] or build(name)\n",
                "  modules[name] = module\n",
                "  return module\n",
                "end\n",
            )?
            include_str!(concat!("lua/", $main, ".lua")),
        ))
    };
}

pub(super) static ORDERS: Script = script!(
    "orders" with "call", "book", "plan", "subject", "sell", "section", "refusal", "ahead", "holds", "request",
    "twins", "further", "together", "operation", "decide", "order", "tally", "deduct", "overdue",
    "witness", "acts"
);
pub(super) static ADMIN: Script = script!(
    "admin" with "book", "plan", "twins", "further", "acts", "witness", "overdue", "order", "holds",
    "tally", "subject"
);
pub(super) static CREATE: Script = script!("create" with "book", "acts");
pub(super) static READ: Script = script!("read" with "book", "witness", "acts");
pub(super) static TERMS: Script = script!("terms");
pub(super) static SIGNPOST: Script = script!("signpost");
pub(super) static NAMES: Script = script!("names");
