// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.20;

/// A token that its owner can mint, and that anyone can buy and redeem for ether.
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
        move(address(0), to, amount);
    }

    function deposit() external payable {
        move(address(0), msg.sender, msg.value);
    }

    function withdraw(uint256 amount) external {
        move(msg.sender, address(0), amount);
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
        if (to == address(0)) revert ZeroAddress();
        move(msg.sender, to, amount);
        return true;
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        if (allowance[from][msg.sender] != type(uint256).max) {
            if (allowance[from][msg.sender] < amount) {
                revert NotAllowed(allowance[from][msg.sender], amount);
            }
            allowance[from][msg.sender] -= amount;
        }
        if (from == address(0) || to == address(0)) revert ZeroAddress();
        move(from, to, amount);
        return true;
    }

    function move(address from, address to, uint256 amount) private {
        if (from == address(0)) {
            totalSupply += amount;
        } else {
            if (balanceOf[from] < amount) revert TooLittle(balanceOf[from], amount);
            balanceOf[from] -= amount;
        }
        if (to == address(0)) {
            totalSupply -= amount;
        } else {
            balanceOf[to] += amount;
        }
        emit Transfer(from, to, amount);
    }
}
