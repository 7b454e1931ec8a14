"""Names that are also everyday words, which an erasure removes only where the context shows a name.

The list is model-labelled. It is mostly English, with the short words of other languages that are parts of names.
"""

HONORIFICS = frozenset("mr mrs ms miss mx dr prof sir dame jr sr esq phd herr frau mme mlle sra srta".split())
# The word after one of these is a name.
BEFORE_A_NAME = HONORIFICS | frozenset("hi hello dear hey attn thanks hola bonjour hallo".split())

ORDINARY_WORDS = frozenset(
    """
    january february march april may june july august september october november december jan mar jun sep
    monday tuesday wednesday thursday friday saturday sunday mon sat sun spring summer autumn fall winter
    day week weeks early noon dawn eve easter christmas holiday mai juni juli avril mars abril mayo julio

    a an am are as at be by do go he her him his i if in is it me my no of on or our she so the to up us we you
    and all any but can for from get has how let man men new not now off old one out own per see set too two use
    way who why will with yet just more most much only over soon than then very well
    al ben bin da das de del della den der des di dos du el en la las le les lo los san ten ter van von y

    account accounts admin agreement approver approvers bank banks bill bills board bond bonds book books buyer
    case cash chance charity chase check client co company contract corp customer deal deed department desk
    director draft employee fee finance firm gain gift gold grant grants group guest hire holder hr inc law
    lease legal lender lien ltd llc loan manager mark marks member merchant money mutual office order owner page
    partner partners pay payable penny person power powers press price prime procurement profit purchase rate
    read real reed rent rich sale sales seal seller service services share sign signer silver staff sterling
    stock story sue supplier support team tenant term terms test title trust user vendor wage witness worth

    baker barber bishop butler carpenter carrier cook driver farmer fisher gardener guard hunter judge king
    knight lord major marshal mason master miller nurse painter parent pilot porter potter prince queen
    walker ward warden child friend guy

    bar barn bay beach bell berry block branch bridge brook bush camp castle cliff close coast corner court cross
    dale east field fields ford forest garden gate gates glass glen green grove hall heath hill hills home house
    lake land lane lodge marsh meadow mill mills moon moss north ocean park parks place pool post ridge river
    rivers road rock sand sky snow south star stone storm street temple tower valley villa wall water waters
    wells west wood woods york

    best black blank blue bright brown dear fair fast free frank good gray grey hard high large light little
    live long love low new noble red sharp short small smart still strong sweet swift true white wise young

    art bird box buck bull burn call carry chip clay drew faith fish fox frost grace hand head honor hope house
    jack job joy key lamb lock max min miles pat patience ray rice ring rob rose sage speed spell steel tan
    """.split()
)
