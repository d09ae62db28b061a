"""The directives of PTX, as enumerations."""

from enum import Enum


class _Keyword(str, Enum):
    def __str__(self) -> str:
        return str.__str__(self)


class LinkingDirective(_Keyword):
    """How a function or variable is seen from other modules."""

    COMMON = ".common"
    EXTERN = ".extern"
    VISIBLE = ".visible"
    WEAK = ".weak"


class FunctionDeclarationKind(_Keyword):
    """The directive that a node stands for. A variable's is its state space."""

    CONST = ".const"
    GLOBAL = ".global"
    LOCAL = ".local"
    PARAM = ".param"
    REG = ".reg"
    SHARED = ".shared"
    TEX = ".tex"

    ALIGN = ".align"
    ATTRIBUTE = ".attribute"

    ADDRESS_SIZE = ".address_size"
    TARGET = ".target"
    VERSION = ".version"

    ALIAS = ".alias"
    ENTRY = ".entry"
    FUNC = ".func"

    BRANCH_TARGETS = ".branchtargets"
    CALL_PROTOTYPE = ".callprototype"
    CALL_TARGETS = ".calltargets"

    ABI_PRESERVE = ".abi_preserve"
    ABI_PRESERVE_CONTROL = ".abi_preserve_control"
    BLOCKSARECLUSTERS = ".blocksareclusters"
    EXPLICITCLUSTER = ".explicitcluster"
    LANGUAGE = ".language"
    LOCAL_MAXNREG = ".local_maxnreg"
    MAXCLUSTERRANK = ".maxclusterrank"
    MAXNCTAPERSM = ".maxnctapersm"
    MAXNREG = ".maxnreg"
    MAXNTID = ".maxntid"
    MAXSMEM = ".maxsmem"
    MINNCTAPERSM = ".minnctapersm"
    MINPERCTAMEMORY = ".minperctamemory"
    NORETURN = ".noreturn"
    PRAGMA = ".pragma"
    REQNCTAPERCLUSTER = ".reqnctapercluster"
    REQNTID = ".reqntid"

    CODE_BLOCK = ".code_block"
    DWARF = "@@DWARF"
    FILE = ".file"
    INTERMEDIATE_SOURCE_SECTION = ".nv_intermediate_source_section"
    LOC = ".loc"
    LOC_INTERMEDIATE = ".loc_intermediate"
    METADATA = ".metadata"
    METADATA_DOMAIN = ".metadata_domain"
    METADATA_SECTION = ".metadata_section"
    SECTION = ".section"
