// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.20;

/// Token.sol with each slot read once, and no check that another already implies.
contract Token {
    event Transfer(address indexed from, address indexed to, uint256 amount);
    event Approval(address indexed holder, address indexed spender, uint256 amount);

    error NotOwner(address caller);
    error ZeroAddress();
    error TooLittle(uint256 held, uint256 needed);
    error NotAllowed(uint256 allowed, uint256 needed);
    error PaymentFailed();

    uint8 public decimals = 18;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;
    uint256 public totalSupply;
    string public name;
    address public owner;

    constructor(string memory name_) {
        name = name_;
        owner = msg.sender;
    }

    function mint(address to, uint256 amount) external {
        if (msg.sender != owner) revert NotOwner(msg.sender);
        if (to == address(0)) revert ZeroAddress();
        totalSupply += amount;
        unchecked { balanceOf[to] += amount; }
        emit Transfer(address(0), to, amount);
    }

    function deposit() external payable {
        totalSupply += msg.value;
        unchecked { balanceOf[msg.sender] += msg.value; }
        emit Transfer(address(0), msg.sender, msg.value);
    }

    function withdraw(uint256 amount) external {
        debit(msg.sender, amount);
        unchecked { totalSupply -= amount; }
        emit Transfer(msg.sender, address(0), amount);
        (bool paid, ) = msg.sender.call{value: amount}("");
        if (!paid) revert PaymentFailed();
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        if (spender == address(0)) revert ZeroAddress();
        allowance[msg.sender][spender] = amount;
        emit Approval(msg.sender, spender, amount);
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        send(msg.sender, to, amount);
        return true;
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        uint256 allowed = allowance[from][msg.sender];
        if (allowed != type(uint256).max) {
            if (allowed < amount) revert NotAllowed(allowed, amount);
            unchecked { allowance[from][msg.sender] = allowed - amount; }
        }
        if (from == address(0)) revert ZeroAddress();
        send(from, to, amount);
        return true;
    }

    function send(address from, address to, uint256 amount) private {
        if (to == address(0)) revert ZeroAddress();
        debit(from, amount);
        unchecked { balanceOf[to] += amount; }
        emit Transfer(from, to, amount);
    }

    function debit(address from, uint256 amount) private {
        uint256 held = balanceOf[from];
        if (held < amount) revert TooLittle(held, amount);
        unchecked { balanceOf[from] = held - amount; }
    }
}
